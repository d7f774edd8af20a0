#include "model/analysis/efficiency.h"

#include <math.h>

#include "common/job/options.h"

static const double shortest_run_s = 0.05;
static const double noticeable = 0.02;
/* The POP centre investigates efficiencies under 80%, which is about two factors of 90%. */
static const double good_factor = 0.9;
static const double least_cpu_share = 0.8;
static const double slack_worth_sleeping = 0.1;

double rank_useful_s(const struct rank_time *time)
{
    return fmax(time->wall_s - time->mpi_s, 0);
}

void time_totals_add(struct time_totals *totals, const struct rank_time *time)
{
    /* Threads can wait at the same time, so scale their sum down to the rank's wall time. */
    double scale = time->mpi_s > time->wall_s ? time->wall_s / time->mpi_s : 1;
    double slack_s = time->slack_s > time->mpi_s ? time->mpi_s : time->slack_s;
    if (totals->ranks++ == 0 || rank_useful_s(time) > rank_useful_s(&totals->busiest))
        totals->busiest = *time;
    totals->wall_s += time->wall_s;
    totals->useful_s += rank_useful_s(time);
    totals->mpi_s += scale * time->mpi_s;
    totals->slack_s += scale * slack_s;
    totals->longest_wall_s = fmax(totals->longest_wall_s, time->wall_s);
}

static double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : NAN;
}

struct efficiency efficiency_of(const struct time_totals *totals)
{
    double mean_s = ratio(totals->useful_s, (double)totals->ranks);
    double longest_s = rank_useful_s(&totals->busiest);
    return (struct efficiency){
        .load_balance = ratio(mean_s, longest_s),
        .communication = ratio(longest_s, totals->longest_wall_s),
        .parallel = ratio(mean_s, totals->longest_wall_s),
        .slack = ratio(totals->slack_s, totals->wall_s),
        .transfer = ratio(totals->mpi_s - totals->slack_s, totals->wall_s),
    };
}

bool efficiency_stands_out(double useful_s, const struct time_totals *totals)
{
    double excess_s = useful_s - ratio(totals->useful_s, (double)totals->ranks);
    return excess_s > noticeable * totals->longest_wall_s;
}

void cpu_use_add(struct cpu_use *use, const uint16_t *cpus, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        use[cpus[i]].ranks++;
        use[cpus[i]].load += 1 / (double)count;
    }
}

void run_facts_add_binding(struct run_facts *facts, const struct cpu_use *use, const uint16_t *cpus,
                           size_t count)
{
    bool shares = false;
    bool has_free_cpu = count == 0;
    for (size_t i = 0; i < count; i++) {
        shares |= use[cpus[i]].ranks > 1;
        has_free_cpu |= use[cpus[i]].load < 1 + 1e-9;
    }
    facts->crowded_ranks += !has_free_cpu;
    facts->floating_ranks += shares && count > 1;
    facts->ranks_have_threads |= !shares && count > 1;
}

/* A host is suspect when its ranks are all slow, so that it accounts for most of the imbalance,
 * and there are enough hosts to tell what is usual. */
static bool host_is_suspect(const struct run_facts *facts)
{
    double usual_s = facts->median_host_useful_s;
    double worst_s = rank_useful_s(&facts->totals.busiest);
    return facts->hosts >= 3 && facts->slowest_host_ranks >= 2 &&
           facts->slowest_host_useful_s - usual_s > 0.75 * (worst_s - usual_s);
}

static enum advice advice_on_balance(const struct run_facts *facts)
{
    if (facts->busiest_cpu_share < least_cpu_share)
        return ADVICE_CHECK_OFF_CPU;
    if (host_is_suspect(facts))
        return ADVICE_CHECK_HOST;
    bool have_neighbours = facts->totals.ranks > facts->hosts;
    if (facts->ranks_have_threads && have_neighbours && !(facts->modes & SLACK_LEND))
        return ADVICE_LEND;
    return ADVICE_REBALANCE;
}

static enum advice advice_on_communication(const struct run_facts *facts)
{
    const struct rank_time *busiest = &facts->totals.busiest;
    double lost_s = (double)facts->totals.ranks * busiest->mpi_s;
    if (facts->file_s > 0.5 * lost_s)
        return ADVICE_FILES;
    if (!(busiest->slack_s > 0.5 * busiest->mpi_s))
        return ADVICE_TRANSFER;
    /* Ranks that lose their CPUs now and then also wait for each other in turn. */
    return facts->busiest_cpu_share < least_cpu_share ? ADVICE_CHECK_OFF_CPU : ADVICE_TAKING_TURNS;
}

unsigned advice_for(const struct run_facts *facts)
{
    if (facts->totals.longest_wall_s < shortest_run_s)
        return 1U << ADVICE_RUN_LONGER;
    if (facts->crowded_ranks > 0)
        return 1U << ADVICE_UNCROWD; /* it distorts every other figure */

    struct efficiency efficiency = efficiency_of(&facts->totals);
    unsigned advice = 0;
    /* Imbalance matters little where the ranks hardly compute at all. */
    double lost_to_balance = efficiency.communication - efficiency.parallel;
    if (efficiency.load_balance < good_factor && lost_to_balance > (1 - good_factor) / 2)
        advice |= 1U << advice_on_balance(facts);
    if (efficiency.communication < good_factor)
        advice |= 1U << advice_on_communication(facts);
    if (advice == 0)
        advice |= 1U << ADVICE_TRY_LANE;
    if (facts->floating_ranks > 0)
        advice |= 1U << ADVICE_BIND;
    if (efficiency.slack > slack_worth_sleeping && !(facts->modes & (SLACK_SLEEP | SLACK_DVFS)))
        advice |= 1U << ADVICE_SLEEP;
    return advice;
}
