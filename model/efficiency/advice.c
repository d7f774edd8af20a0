#include "model/efficiency/advice.h"

#include <math.h>

#include "common/job/options.h"

#define BIT(advice) (1U << (advice))

static const double shortest_run_s = 0.05;
/* The POP centre investigates efficiencies under 80%, which is about two factors of 90%. */
static const double good_factor = 0.9;
static const double least_cpu_share = 0.8;
static const double slack_worth_sleeping = 0.1;
/* No storage is slower, so a rank that moves less while it is blocked waits for something else. */
static const double least_file_bytes_per_s = 100e3;
static const double least_used_cpus = 0.7;
static const double least_spare_bytes = 512 * MEBIBYTE;
static const double outsize_factor = 4, outsize_excess_bytes = 128 * MEBIBYTE;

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

bool run_is_long_enough(const struct time_totals *totals)
{
    return totals->longest_wall_s >= shortest_run_s;
}

bool run_could_lend(const struct run_facts *facts)
{
    return facts->totals.ranks > facts->hosts &&
           (facts->openmp == OPENMP_USED ||
            (facts->openmp == OPENMP_UNKNOWN && facts->ranks_have_threads));
}

static bool busiest_is_off_cpu(const struct run_facts *facts)
{
    return facts->busiest_cpu_share < least_cpu_share;
}

static unsigned advice_on_off_cpu(const struct run_facts *facts, bool others_wait)
{
    const struct usage_sums *sums = &facts->usage.sums;
    double off_cpu_s = sums->preempted_s + sums->blocked_s;
    double noticeable_s = (1 - good_factor) * facts->totals.wall_s;
    if (!(others_wait && busiest_is_off_cpu(facts)) && !(off_cpu_s > 2 * noticeable_s))
        return 0;
    bool waits_for_files = sums->blocked_s > off_cpu_s / 4 &&
                           sums->file_bytes > least_file_bytes_per_s * sums->blocked_s;
    if (!waits_for_files)
        return BIT(ADVICE_CHECK_OFF_CPU);
    return BIT(ADVICE_FILE_IO) | (sums->preempted_s > noticeable_s ? BIT(ADVICE_CHECK_OFF_CPU) : 0);
}

/* Whether the busiest rank would be late even if it never left its CPU. */
static bool work_is_uneven(const struct run_facts *facts)
{
    double busiest_s = facts->busiest_cpu_share * rank_useful_s(&facts->totals.busiest);
    double mean_s = facts->usage.sums.compute_cpu_s / (double)facts->totals.ranks;
    return !busiest_is_off_cpu(facts) || mean_s < good_factor * busiest_s;
}

static unsigned advice_on_balance(const struct run_facts *facts)
{
    if (!work_is_uneven(facts))
        return 0;
    if (host_is_suspect(facts))
        return BIT(ADVICE_CHECK_HOST);
    return BIT(run_could_lend(facts) && !(facts->modes & SLACK_LEND) ? ADVICE_LEND
                                                                     : ADVICE_REBALANCE);
}

static unsigned advice_on_communication(const struct run_facts *facts)
{
    const struct rank_time *busiest = &facts->totals.busiest;
    double lost_s = (double)facts->totals.ranks * busiest->mpi_s;
    if (facts->file_s > 0.5 * lost_s)
        return BIT(ADVICE_FILES);
    if (!(busiest->slack_s > 0.5 * busiest->mpi_s))
        return BIT(ADVICE_TRANSFER);
    /* Ranks that lose their CPUs now and then also wait for each other in turn. */
    return BIT(busiest_is_off_cpu(facts) ? ADVICE_CHECK_OFF_CPU : ADVICE_TAKING_TURNS);
}

/* A core's second thread, the other lane of a spread job and the CPUs of a rank that waits are idle
 * on purpose. A main thread that is off its CPU has advice of its own. */
static bool leaves_cpus_idle(const struct run_facts *facts)
{
    const struct usage_sums *sums = &facts->usage.sums;
    double usable_s = sums->allocated_cpu_s / (facts->spread ? 2 : 1) /
                      (facts->threads_per_core > 1 ? facts->threads_per_core : 1);
    double other_threads_s = sums->working_cpu_s - sums->compute_cpu_s;
    double threads = 1 + (other_threads_s > 0 ? other_threads_s / facts->totals.useful_s : 0);
    return isfinite(sums->cpu_s) && threads * facts->totals.wall_s < least_used_cpus * usable_s;
}

static unsigned advice_on_memory(const struct run_facts *facts)
{
    const struct usage_peaks *peaks = &facts->usage.peaks;
    if (!facts->complete)
        return 0; /* the peak may be yet to come */
    if (facts->totals.ranks > 1) {
        double others_bytes =
            (facts->usage.sums.peak_bytes - peaks->rank_bytes) / (double)(facts->totals.ranks - 1);
        if (peaks->rank_bytes > outsize_factor * others_bytes &&
            peaks->rank_bytes > others_bytes + outsize_excess_bytes)
            return facts->spread || facts->totals.ranks == facts->hosts ? 0 : BIT(ADVICE_SPREAD);
    }
    double advised_bytes = usage_advised_mem_bytes(&facts->usage);
    return peaks->requested_bytes > 1.5 * advised_bytes &&
                   peaks->requested_bytes > advised_bytes + least_spare_bytes &&
                   advised_bytes < facts->node_memory_bytes
               ? BIT(ADVICE_LESS_MEMORY)
               : 0;
}

unsigned advice_for(const struct run_facts *facts)
{
    if (!run_is_long_enough(&facts->totals))
        return BIT(ADVICE_RUN_LONGER);
    if (facts->crowded_ranks > 0) /* it distorts every time */
        return BIT(ADVICE_UNCROWD) | advice_on_memory(facts);

    struct efficiency efficiency = efficiency_of(&facts->totals);
    /* Imbalance matters little where the ranks hardly compute at all. */
    double lost_to_balance = efficiency.communication - efficiency.parallel;
    bool unbalanced =
        efficiency.load_balance < good_factor && lost_to_balance > (1 - good_factor) / 2;
    unsigned advice = advice_on_off_cpu(facts, unbalanced);
    if (unbalanced)
        advice |= advice_on_balance(facts);
    if (efficiency.communication < good_factor)
        advice |= advice_on_communication(facts);
    if (leaves_cpus_idle(facts))
        advice |= BIT(ADVICE_IDLE_CPUS);
    if (advice == 0)
        advice |= BIT(ADVICE_TRY_LANE);
    if (facts->floating_ranks > 0)
        advice |= BIT(ADVICE_BIND);
    if (efficiency.slack > slack_worth_sleeping && !(facts->modes & (SLACK_SLEEP | SLACK_DVFS)))
        advice |= BIT(ADVICE_SLEEP);
    return advice | advice_on_memory(facts);
}
