#include "model/power/dvfs_policy.h"

#include <math.h>
#include <stdlib.h>

#include "common/util/array.h"

/* A plan is based on up to RECENT phases of its call site, and requires at least MIN_RECENT. */
#define RECENT 32
#define MIN_RECENT 3
/* A second stage requires this many recent phases that lasted beyond the first. */
#define MIN_LONG_PHASES 3
/* The part of a cycle by which a slowed rank aims to be early. */
#define MARGIN 0.01
/* A smaller stretch saves less than a mistake costs. */
#define MIN_STRETCH 0.05
#define BISECTIONS 6
/* Phases are drifting if their steps from one to the next are smaller than this part of their
 * distances from the mean. */
#define DRIFTING_BELOW 0.7
/* A plan requires enough unspent budget to cover this share of its worst-case delay. */
#define RESERVED_SHARE 0.5
/* Phases may spend this share of the budget. The rest is kept for waits, which save more energy
 * for the same delay. */
#define PHASES_BUDGET_SHARE 0.8
/* A rank that waited for less than this part of its computation may have been the last. */
#define LAST_WAIT_SHARE 0.02

/* A phase runs at full speed this often, to measure how much its time depends on the clock. */
#define PROBE_EVERY 32
#define MIN_CPU_SHARE 0.1
/* A smaller frequency change is too small to measure that from. */
#define MIN_MEASURABLE_STRETCH 0.2
/* Phases count as similar if they differ by at most this share. */
#define SIMILAR_SHARE 0.1

const char *const dvfs_mode_names[] = {"none", "timeout", "last-collective", "model", NULL};

/* At full speed: the compute time, and the time until all ranks had arrived. */
struct cycle {
    float compute_ns, length_ns;
};

/* The phases after one call site that were predicted not critical. */
struct site_history {
    uint64_t id;
    int64_t phases;
    struct cycle recent[RECENT];
    double memory_share;  /* of the computation; 0, the safe guess, until it is measured */
    double full_speed_ns; /* of the last phase that was not slowed */
    int slowed_in_a_row;
};

struct dvfs_policy {
    struct dvfs_settings settings;
    struct dvfs_stats stats;
    int64_t switching_ns; /* the part of its cost that was not due to plans */
    struct site_history sites[SITE_SLOTS];
};

struct dvfs_policy *dvfs_policy_create(const struct dvfs_settings *settings)
{
    struct dvfs_policy *dvfs = calloc(1, sizeof *dvfs);
    if (dvfs)
        dvfs->settings = *settings;
    return dvfs;
}

void dvfs_policy_destroy(struct dvfs_policy *dvfs)
{
    free(dvfs);
}

/* What is left of this part of the budget. */
static double unspent_ns(const struct dvfs_policy *dvfs, double share, int64_t run_ns)
{
    return share * dvfs->settings.budget_pct / 100 * (double)run_ns -
           (double)atomic_load(dvfs->settings.cost_ns);
}

bool dvfs_policy_may_slow_wait(const struct dvfs_policy *dvfs, int64_t run_ns)
{
    /* Waits keep their reserved share even if plans have overspent the budget. */
    double reserve_ns =
        (1 - PHASES_BUDGET_SHARE) * dvfs->settings.budget_pct / 100 * (double)run_ns;
    return dvfs->settings.policy != DVFS_NONE &&
           (unspent_ns(dvfs, 1, run_ns) > 0 || (double)dvfs->switching_ns < reserve_ns);
}

static double cpu_share(const struct dvfs_policy *dvfs, const struct forecast *forecast)
{
    const struct site_history *site = &dvfs->sites[forecast->slot];
    return site->id == forecast->site ? 1 - site->memory_share : 1;
}

static bool came_last(const struct phase *phase)
{
    return (double)phase->wait_ns <
           MAX(PHASE_SHORTEST_WAIT_NS, LAST_WAIT_SHARE * (double)phase->compute_ns);
}

static struct cycle cycle_of(struct phase phase)
{
    return (struct cycle){(float)phase.compute_ns, (float)(phase.compute_ns + phase.wait_ns)};
}

static double spare_share(struct cycle cycle)
{
    return 1 - cycle.compute_ns / MAX(cycle.length_ns, 1);
}

static bool is_drifting(const struct cycle *cycles, int count)
{
    double mean = 0, steps = 0, distances = 0;
    for (int i = 0; i < count; i++)
        mean += spare_share(cycles[i]) / count;
    for (int i = 1; i < count; i++) {
        steps += fabs(spare_share(cycles[i]) - spare_share(cycles[i - 1]));
        distances += fabs(spare_share(cycles[i]) - mean);
    }
    return steps < DRIFTING_BELOW * distances;
}

/* Extrapolates: replaces each cycle with the latest one plus one of the observed steps. */
static int continue_drift(struct cycle *cycles, int count)
{
    struct cycle latest = cycles[count - 1];
    for (int i = 0; i < count - 1; i++)
        cycles[i] =
            (struct cycle){latest.compute_ns + cycles[i + 1].compute_ns - cycles[i].compute_ns,
                           latest.length_ns + cycles[i + 1].length_ns - cycles[i].length_ns};
    return count;
}

/* Lists the cycles that this phase is expected to resemble, and returns their number. */
static int expected_cycles(const struct dvfs_policy *dvfs, const struct forecast *forecast,
                           const struct planned_phase *before, struct cycle cycles[RECENT + 1])
{
    const struct site_history *site = &dvfs->sites[forecast->slot];
    int count = 0;
    if (dvfs->settings.policy == DVFS_LAST_COLLECTIVE && before)
        cycles[count++] = cycle_of(dvfs_policy_undo(dvfs, before));
    if (dvfs->settings.policy != DVFS_MODEL || forecast->verdict != VERDICT_NOT_CRITICAL ||
        site->id != forecast->site || site->phases < MIN_RECENT ||
        site->slowed_in_a_row >= PROBE_EVERY)
        return count;

    for (int64_t i = MAX(site->phases - RECENT, 0); i < site->phases; i++)
        cycles[count++] = site->recent[i % RECENT];
    if (before && before->phase.site == site->id &&
        before->forecast.verdict == VERDICT_NOT_CRITICAL)
        cycles[count++] = cycle_of(dvfs_policy_undo(dvfs, before));
    return is_drifting(cycles, count) ? continue_drift(cycles, count) : count;
}

/* The work and slack that an expected cycle has left at the start of a stage. */
struct remainder {
    double work_ns, spare_ns;
};

struct stage_problem {
    struct remainder remainders[RECENT + 1];
    int count;
    double allowed_ns;   /* lateness, over all the remainders */
    double max_added_ns; /* the most that the stage may add */
};

/* The stage lasts for the median remaining time. */
static double stage_length_ns(const struct stage_problem *problem)
{
    double sorted[RECENT + 1] = {0};
    for (int i = 0; i < problem->count; i++) {
        double length_ns = problem->remainders[i].work_ns + problem->remainders[i].spare_ns;
        int j = i;
        for (; j > 0 && sorted[j - 1] > length_ns; j--)
            sorted[j] = sorted[j - 1];
        sorted[j] = length_ns;
    }
    return sorted[problem->count / 2];
}

static bool is_within_budget(const struct stage_problem *problem, double length_ns, double stretch)
{
    double most_work_ns = length_ns / (1 + stretch), late_ns = 0;
    for (int i = 0; i < problem->count; i++) {
        const struct remainder *remainder = &problem->remainders[i];
        late_ns += MAX(MIN(remainder->work_ns, most_work_ns) * stretch - remainder->spare_ns, 0);
    }
    return late_ns <= problem->allowed_ns && most_work_ns * stretch <= problem->max_added_ns;
}

/* Chooses the lowest frequency within the budget, and keeps the remainders that outlast the
 * stage. */
static struct frequency_stage plan_stage(const struct frequency_range *range, double share,
                                         int64_t from_ns, struct stage_problem *problem)
{
    double length_ns = stage_length_ns(problem);
    if (length_ns < PHASE_SHORTEST_NS)
        return (struct frequency_stage){0, from_ns};
    double low = 0, high = 1.1 * frequency_stretch(range, range->floor_khz, share);
    for (int i = 0; i < BISECTIONS; i++) {
        double middle = (low + high) / 2;
        *(is_within_budget(problem, length_ns, middle) ? &low : &high) = middle;
    }
    uint32_t freq_khz = frequency_for_stretch(range, low, share);
    if (frequency_stretch(range, freq_khz, 1) < MIN_STRETCH)
        freq_khz = 0;

    double done_ns = length_ns / (1 + (freq_khz ? frequency_stretch(range, freq_khz, share) : 0));
    int left = 0;
    for (int i = 0; i < problem->count; i++) {
        struct remainder remainder = problem->remainders[i];
        if (remainder.work_ns > done_ns + PHASE_SHORTEST_NS)
            problem->remainders[left++] = (struct remainder){
                remainder.work_ns - done_ns, MAX(remainder.spare_ns - (length_ns - done_ns), 0)};
    }
    problem->count = left;
    return (struct frequency_stage){freq_khz, from_ns + (int64_t)length_ns};
}

struct frequency_plan dvfs_policy_plan(struct dvfs_policy *dvfs, const struct forecast *forecast,
                                       const struct planned_phase *before, int64_t done_ns,
                                       int64_t run_ns)
{
    const struct frequency_range *range = &dvfs->settings.range;
    struct cycle cycles[RECENT + 1];
    int count = expected_cycles(dvfs, forecast, before, cycles);
    if (count == 0)
        return (struct frequency_plan){0};
    double unspent = unspent_ns(dvfs, PHASES_BUDGET_SHARE, run_ns), total_ns = 0;
    if (unspent <= 0) {
        dvfs->stats.backoffs++;
        return (struct frequency_plan){0};
    }

    struct stage_problem problem = {.count = count, .max_added_ns = unspent / RESERVED_SHARE};
    for (int i = 0; i < count; i++) {
        double usable_ns = cycles[i].length_ns * (1 - MARGIN) - range->latency_ns;
        problem.remainders[i] = (struct remainder){MAX(cycles[i].compute_ns - (double)done_ns, 0),
                                                   MAX(usable_ns - cycles[i].compute_ns, 0)};
        total_ns += cycles[i].length_ns;
    }
    problem.allowed_ns = MIN(unspent, total_ns * dvfs->settings.budget_pct / 100);

    double share = cpu_share(dvfs, forecast);
    struct frequency_plan plan = {.from_ns = done_ns,
                                  .stages = {plan_stage(range, share, done_ns, &problem)}};
    problem.allowed_ns /= 4;
    if (problem.count >= MIN_LONG_PHASES)
        plan.stages[1] = plan_stage(range, share, plan.stages[0].until_ns, &problem);
    return frequency_plan_slows(&plan) ? plan : (struct frequency_plan){0};
}

/* The time that the plan added to the computation, if `share` of it scales with frequency. */
static double stretched_ns(const struct dvfs_policy *dvfs, const struct planned_phase *planned,
                           double share)
{
    double sum_ns = 0;
    for (int64_t now_ns = 0; now_ns < planned->phase.compute_ns;) {
        struct frequency_stage stage = frequency_plan_at(&planned->plan, now_ns);
        int64_t until_ns = MIN(stage.until_ns, planned->phase.compute_ns);
        if (stage.freq_khz) {
            double stretch =
                frequency_stretch(&dvfs->settings.range, (uint32_t)stage.freq_khz, share);
            sum_ns += (double)(until_ns - now_ns) * stretch / (1 + stretch);
        }
        now_ns = until_ns;
    }
    return sum_ns;
}

/* The time added to the computation by its plan and by switching frequency. */
static int64_t added_ns(const struct dvfs_policy *dvfs, const struct planned_phase *planned)
{
    double added = stretched_ns(dvfs, planned, cpu_share(dvfs, &planned->forecast));
    return MIN(planned->switching_ns + (int64_t)added, planned->phase.compute_ns);
}

static struct phase at_full_speed(struct phase phase, int64_t added, int64_t late_ns)
{
    phase.compute_ns -= added;
    phase.wait_ns += added - late_ns;
    return phase;
}

struct phase dvfs_policy_undo(const struct dvfs_policy *dvfs, const struct planned_phase *planned)
{
    int64_t added = added_ns(dvfs, planned);
    return at_full_speed(planned->phase, added, came_last(&planned->phase) ? added : 0);
}

/* Compares a slowed phase with the one at full speed just before, if they seem to be alike. */
static void measure_memory_share(const struct dvfs_policy *dvfs, struct site_history *site,
                                 const struct planned_phase *planned)
{
    const struct frequency_stage *first = &planned->plan.stages[0];
    if (!first->freq_khz || planned->phase.compute_ns > first->until_ns)
        return;
    double clock_stretch = frequency_stretch(&dvfs->settings.range, (uint32_t)first->freq_khz, 1);
    double extra_ns = (double)planned->phase.compute_ns - site->full_speed_ns;
    double work_ns = site->full_speed_ns - (double)planned->plan.from_ns;
    if (clock_stretch < MIN_MEASURABLE_STRETCH || work_ns <= 0 ||
        extra_ns < -SIMILAR_SHARE * work_ns)
        return;
    double share = MIN(MAX(extra_ns / work_ns / clock_stretch, MIN_CPU_SHARE), 1 + SIMILAR_SHARE);
    site->memory_share = MAX(site->memory_share + (1 - share - site->memory_share) / 4, 0);
}

struct phase dvfs_policy_record(struct dvfs_policy *dvfs, const struct planned_phase *planned,
                                int64_t reference_wait_ns)
{
    int64_t added = added_ns(dvfs, planned), late_ns = 0;
    if (came_last(&planned->phase))
        late_ns =
            MIN(added, planned->switching_ns + (reference_wait_ns ? reference_wait_ns : added / 2));
    atomic_fetch_add(dvfs->settings.cost_ns, late_ns);
    dvfs->stats.late_ns += late_ns;
    dvfs->switching_ns += MIN(late_ns, planned->switching_ns);
    dvfs->stats.slowed_phases += frequency_plan_slows(&planned->plan);
    struct phase phase = at_full_speed(planned->phase, added, late_ns);
    if (planned->forecast.verdict != VERDICT_NOT_CRITICAL)
        return phase;

    struct site_history *site = &dvfs->sites[planned->forecast.slot];
    if (site->id != phase.site)
        *site = (struct site_history){.id = phase.site};
    if (!frequency_plan_slows(&planned->plan)) {
        site->full_speed_ns = (double)phase.compute_ns;
        site->slowed_in_a_row = 0;
    } else if (site->slowed_in_a_row++ == 0) {
        measure_memory_share(dvfs, site, planned);
    }
    site->recent[site->phases++ % RECENT] = cycle_of(phase);
    return phase;
}

struct dvfs_stats dvfs_policy_stats(const struct dvfs_policy *dvfs)
{
    return dvfs->stats;
}
