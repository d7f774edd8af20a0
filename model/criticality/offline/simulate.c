#include "model/criticality/offline/simulate.h"

#include <math.h>

#include "common/util/array.h"
#include "model/criticality/offline/study.h"

struct simulated_rank {
    struct phase_tracker *tracker;
    struct dvfs_policy *dvfs;
    int64_t now_ns;
    uint32_t left_at_khz; /* when its last wait ended; 0 for full speed */
    struct hindsight hindsight;
};

/* One phase of one rank. */
struct event {
    const struct phase *phase;
    uint64_t next_site;
    struct simulated_rank *rank;
};

struct cost {
    double energy_ns, late_ns;
};

static double power(const struct simulation *simulation, uint32_t freq_khz)
{
    double speed = freq_khz ? (double)freq_khz / simulation->range.top_khz : 1;
    return simulation->static_share +
           (1 - simulation->static_share) * pow(speed, simulation->exponent);
}

/* How many times as long computation takes. */
static double slowness(const struct simulation *simulation, uint32_t freq_khz)
{
    return freq_khz ? 1 + frequency_stretch(&simulation->range, freq_khz, simulation->cpu_share)
                    : 1;
}

/* The time spent moving data, which runs at full speed. */
static int64_t transfer_ns(const struct phase *phase)
{
    return MAX(phase->release_ns - phase->arrival_ns - phase->wait_ns, 0);
}

static double overlap_ns(double from, double until, double other_from, double other_until)
{
    return fmax(fmin(until, other_until) - fmax(from, other_from), 0);
}

static struct cost oracle_cost(const struct simulation *simulation, const struct phase *phase)
{
    const struct frequency_range *range = &simulation->range;
    double work_ns = (double)phase->compute_ns, cycle_ns = work_ns + (double)phase->wait_ns;
    double usable_ns = cycle_ns - range->latency_ns, least = cycle_ns;
    for (uint32_t khz = range->floor_khz;; khz = frequency_at_least(range, khz + 1.0)) {
        double took_ns = work_ns * slowness(simulation, khz);
        if (took_ns <= usable_ns)
            least = fmin(least, took_ns * power(simulation, khz) + range->latency_ns +
                                    (usable_ns - took_ns) * power(simulation, range->floor_khz));
        if (khz == range->top_khz)
            return (struct cost){least + (double)transfer_ns(phase), 0};
    }
}

/* The time that a phase loses to making its request, and to starting at the previous frequency. */
static double switching_ns(const struct simulation *simulation, const struct simulated_rank *rank)
{
    uint32_t planned_khz =
        (uint32_t)frequency_plan_at(&phase_tracker_current(rank->tracker)->plan, 0).freq_khz;
    if (!rank->left_at_khz && !planned_khz)
        return 0;
    double behind = 1 - slowness(simulation, planned_khz) / slowness(simulation, rank->left_at_khz);
    return (double)simulation->request_ns + fmax(behind, 0) * simulation->range.latency_ns;
}

/* When this much work is done under the plan. */
static double finish_ns(const struct simulation *simulation, const struct frequency_plan *plan,
                        double work_ns)
{
    for (int64_t now_ns = 0;;) {
        struct frequency_stage stage = frequency_plan_at(plan, now_ns);
        double factor = slowness(simulation, (uint32_t)stage.freq_khz);
        double possible_ns = (double)(stage.until_ns - now_ns) / factor;
        if (work_ns <= possible_ns)
            return (double)now_ns + work_ns * factor;
        work_ns -= possible_ns;
        now_ns = stage.until_ns;
    }
}

static double plan_energy_ns(const struct simulation *simulation, const struct frequency_plan *plan,
                             double until_ns)
{
    double energy_ns = 0;
    for (int64_t now_ns = 0; (double)now_ns < until_ns;) {
        struct frequency_stage stage = frequency_plan_at(plan, now_ns);
        energy_ns += (fmin((double)stage.until_ns, until_ns) - (double)now_ns) *
                     power(simulation, (uint32_t)stage.freq_khz);
        now_ns = stage.until_ns;
    }
    return energy_ns;
}

static struct cost policy_cost(const struct simulation *simulation, const struct event *event)
{
    const struct frequency_range *range = &simulation->range;
    const struct phase *phase = event->phase;
    struct simulated_rank *rank = event->rank;
    double lost_ns = switching_ns(simulation, rank);
    phase_tracker_add_switching(rank->tracker, (int64_t)lost_ns);
    study_offer_sample(rank->tracker, phase);

    /* Times count from the phase's start. */
    struct frequency_plan plan =
        frequency_plan_shifted(phase_tracker_current(rank->tracker)->plan, range->latency_ns);
    double arrival_ns = finish_ns(simulation, &plan, (double)phase->compute_ns + lost_ns);
    double due_ns = (double)(phase->compute_ns + phase->wait_ns), end_ns = fmax(arrival_ns, due_ns);
    double floor_from_ns = end_ns;
    if (dvfs_policy_may_slow_wait(rank->dvfs, rank->now_ns + (int64_t)arrival_ns))
        floor_from_ns = fmin(arrival_ns + DVFS_TIMEOUT_NS + range->latency_ns, end_ns);
    struct cost cost = {.energy_ns =
                            plan_energy_ns(simulation, &plan, floor_from_ns) +
                            (end_ns - floor_from_ns) * power(simulation, range->floor_khz) +
                            (double)transfer_ns(phase),
                        .late_ns = end_ns - due_ns};
    rank->left_at_khz = floor_from_ns < end_ns
                            ? range->floor_khz
                            : (uint32_t)frequency_plan_at(&plan, (int64_t)end_ns).freq_khz;

    phase_tracker_arrive(rank->tracker, event->next_site, rank->now_ns + (int64_t)arrival_ns,
                         rank->hindsight);
    rank->now_ns += (int64_t)end_ns + transfer_ns(phase);
    phase_tracker_release(rank->tracker, rank->now_ns, (int64_t)(end_ns - arrival_ns));
    /* The critical rank is taken to be on the same node, and to have waited for a late one. */
    rank->hindsight = (struct hindsight){phase->imbalance_ns, (int64_t)cost.late_ns + 1};
    return cost;
}

static int compare_events(const void *a, const void *b)
{
    const struct phase *left = ((const struct event *)a)->phase;
    const struct phase *right = ((const struct event *)b)->phase;
    if (left->release_ns != right->release_ns)
        return left->release_ns < right->release_ns ? -1 : 1;
    return (left > right) - (left < right);
}

static void run_events(const struct simulation *simulation, int policy, struct event *events,
                       size_t count, size_t rank_count, struct simulated *sum)
{
    qsort(events, count, sizeof *events, compare_events);
    double energy_ns = 0, own_late_ns = 0, delay_ns = 0, covered_ns = 0;
    for (const struct event *event = events; event < events + count; event++) {
        struct cost cost = policy == SIMULATED_ORACLE ? oracle_cost(simulation, event->phase)
                                                      : policy_cost(simulation, event);
        energy_ns += cost.energy_ns;
        own_late_ns += cost.late_ns;
        double release_ns = (double)event->phase->release_ns;
        delay_ns += overlap_ns(release_ns, release_ns + cost.late_ns, covered_ns, INFINITY);
        covered_ns = fmax(covered_ns, release_ns + cost.late_ns);
    }
    /* The others spin at full speed meanwhile. */
    energy_ns += fmax(delay_ns * (double)rank_count - own_late_ns, 0);
    sum->seconds += ((double)events[count - 1].phase->release_ns + delay_ns) / 1e9;
    sum->energy += energy_ns / 1e9;
}

static int rank_start(struct simulated_rank *rank, const struct simulation *simulation, int policy,
                      atomic_int_least64_t *cost_ns)
{
    rank->tracker = phase_tracker_create(&(struct phase_tracker_settings){
        .thresholds = simulation->thresholds, .trained = simulation->trained});
    rank->dvfs = dvfs_policy_create(&(struct dvfs_settings){.policy = (enum dvfs_mode)policy,
                                                            .range = simulation->range,
                                                            .cost_ns = cost_ns,
                                                            .budget_pct = simulation->budget_pct});
    if (!rank->tracker || !rank->dvfs)
        return -1;
    phase_tracker_set_dvfs(rank->tracker, rank->dvfs);
    return 0;
}

int simulate_policy(const struct simulation *simulation, const struct recording *run, int policy,
                    struct simulated *sum)
{
    size_t rank_count = 0, first = 0;
    do
        rank_count++;
    while ((first = recording_rank_end(run, first)) < run->count);

    atomic_int_least64_t cost_ns = 0;
    struct simulated_rank *ranks = calloc(rank_count, sizeof *ranks);
    struct event *events = calloc(run->count, sizeof *events);
    int status = ranks && events ? 0 : -1;
    for (size_t r = 0, i = 0; status == 0 && r < rank_count; r++) {
        if (policy != SIMULATED_ORACLE)
            status = rank_start(&ranks[r], simulation, policy, &cost_ns);
        for (size_t end = recording_rank_end(run, i); i < end; i++)
            events[i] = (struct event){&run->phases[i].phase,
                                       i + 1 < end ? run->phases[i + 1].phase.site : 0, &ranks[r]};
    }
    if (status == 0)
        run_events(simulation, policy, events, run->count, rank_count, sum);
    for (size_t r = 0; ranks && r < rank_count; r++) {
        phase_tracker_destroy(ranks[r].tracker);
        dvfs_policy_destroy(ranks[r].dvfs);
    }
    free(events);
    free(ranks);
    return status;
}
