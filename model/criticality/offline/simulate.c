#include "model/criticality/offline/simulate.h"

#include <math.h>

#include "common/util/array.h"
#include "common/util/hash.h"
#include "model/criticality/offline/study.h"

#define GREATEST_SPREAD 0.1
#define COMPARISON_INTERVAL_NS 50000000

struct simulated_rank {
    struct phase_tracker *tracker;
    struct dvfs_policy *dvfs;
    struct delay_account delay;
    struct delay_batch batch;
    struct hindsight hindsight;
};

/* One phase of one recorded rank. */
struct event {
    const struct phase *phase;
    uint64_t next_site;
    size_t rank;
};

struct simulated_run {
    const struct simulation *simulation;
    int policy;
    struct event *events;
    size_t event_count;
    struct simulated_rank *ranks;
    size_t ranks_per_node, rank_count;
    struct node_delay *nodes;
};

struct cost {
    double energy_ns, late_ns;
};

static double power(const struct simulation *simulation, int64_t freq_khz)
{
    double speed = freq_khz ? (double)freq_khz / simulation->range.top_khz : 1;
    return simulation->static_share +
           (1 - simulation->static_share) * pow(speed, simulation->exponent);
}

/* How many times as long computation takes. */
static double slowness(const struct simulation *simulation, int64_t freq_khz)
{
    return freq_khz ? 1 + frequency_stretch(&simulation->range, (uint32_t)freq_khz,
                                            simulation->cpu_share)
                    : 1;
}

/* The time spent moving data, which is taken to need full speed. */
static int64_t transfer_ns(const struct phase *phase)
{
    return MAX(phase->release_ns - phase->arrival_ns - phase->wait_ns, 0);
}

static double overlap_ns(double from, double until, double other_from, double other_until)
{
    return fmax(fmin(until, other_until) - fmax(from, other_from), 0);
}

/* The oracle makes each request one latency ahead, and so loses nothing to it. */
static struct cost oracle_cost(const struct simulation *simulation, const struct phase *phase)
{
    const struct frequency_range *range = &simulation->range;
    double work_ns = (double)phase->compute_ns, cycle_ns = work_ns + (double)phase->wait_ns;
    double least = cycle_ns;
    for (uint32_t khz = range->floor_khz;; khz = frequency_at_least(range, khz + 1.0)) {
        double took_ns = work_ns * slowness(simulation, khz);
        if (took_ns <= cycle_ns)
            least = fmin(least, took_ns * power(simulation, khz) +
                                    (cycle_ns - took_ns) * power(simulation, range->floor_khz));
        if (khz == range->top_khz)
            return (struct cost){least + (double)transfer_ns(phase), 0};
    }
}

/* When this much work is done. */
static int64_t finish_ns(const struct simulation *simulation,
                         const struct frequency_timeline *timeline, double work_ns)
{
    for (int64_t now_ns = 0;;) {
        struct frequency_stage stage =
            frequency_effective_at(timeline, simulation->range.latency_ns, now_ns);
        double factor = slowness(simulation, stage.freq_khz);
        double possible_ns = (double)(stage.until_ns - now_ns) / factor;
        if (work_ns <= possible_ns)
            return now_ns + llround(work_ns * factor);
        work_ns -= possible_ns;
        now_ns = stage.until_ns;
    }
}

static double energy_between(const struct simulation *simulation,
                             const struct frequency_timeline *timeline, int64_t now_ns,
                             int64_t until_ns)
{
    double energy_ns = 0;
    while (now_ns < until_ns) {
        struct frequency_stage stage =
            frequency_effective_at(timeline, simulation->range.latency_ns, now_ns);
        energy_ns +=
            (double)(MIN(stage.until_ns, until_ns) - now_ns) * power(simulation, stage.freq_khz);
        now_ns = stage.until_ns;
    }
    return energy_ns;
}

/* Lets the policy review the wait, and returns the energy of the whole cycle. */
static double wait_until(const struct simulation *simulation, struct simulated_rank *rank,
                         int64_t arrival_ns, int64_t end_ns)
{
    const struct planned_phase *last = phase_tracker_last(rank->tracker);
    int64_t latency_ns = simulation->range.latency_ns, counted_ns = 0;
    double energy_ns = 0;
    for (int64_t now_ns = arrival_ns + WAIT_REVIEW_NS; now_ns < end_ns;) {
        int64_t effect_ns = MIN(now_ns + latency_ns, end_ns);
        bool was_at_top = !frequency_effective_at(&last->timeline, latency_ns, now_ns).freq_khz;
        energy_ns += energy_between(simulation, &last->timeline, counted_ns, effect_ns);
        counted_ns = effect_ns;
        struct wait_plan next = phase_tracker_plan_wait(rank->tracker, last->start_ns + arrival_ns,
                                                        last->start_ns + now_ns);
        if (frequency_plan_slows(&next.plan) && was_at_top && effect_ns < end_ns &&
            dvfs_policy_wants_latency(rank->dvfs))
            dvfs_policy_add_latency(rank->dvfs, latency_ns);
        now_ns = next.review_ns - last->start_ns;
    }
    return energy_ns + energy_between(simulation, &last->timeline, counted_ns, end_ns);
}

static struct cost policy_cost(const struct simulation *simulation, struct simulated_rank *rank,
                               const struct phase *phase, uint64_t next_site)
{
    const struct planned_phase *current = phase_tracker_current(rank->tracker);
    const struct frequency_timeline *timeline = &current->timeline;
    if (frequency_plan_slows(&timeline->now.phase) ||
        frequency_requested_at(&timeline->before, -1).freq_khz)
        phase_tracker_add_requesting(rank->tracker, simulation->request_ns);
    enum verdict first_verdict = current->forecast.verdict;
    study_offer_sample(rank->tracker, phase);
    if (current->forecast.verdict != first_verdict && frequency_plan_slows(&timeline->now.phase))
        phase_tracker_add_requesting(rank->tracker, simulation->request_ns);

    int64_t start_ns = current->start_ns, due_ns = phase->compute_ns + phase->wait_ns;
    int64_t arrival_ns =
        finish_ns(simulation, timeline, (double)(phase->compute_ns + current->requesting_ns));
    int64_t end_ns = MAX(arrival_ns, due_ns);
    phase_tracker_arrive(rank->tracker, next_site, start_ns + arrival_ns, rank->hindsight);
    double energy_ns = wait_until(simulation, rank, arrival_ns, end_ns);
    phase_tracker_release(rank->tracker, start_ns + end_ns, end_ns - arrival_ns);
    /* The critical rank is taken to be on the same node, and to have waited for a late one. */
    rank->hindsight = (struct hindsight){phase->imbalance_ns, end_ns - due_ns + 1};
    /* Keep to the recording's clock, on which the ranks' delays can be compared. */
    phase_tracker_shift(rank->tracker, phase->release_ns - start_ns - end_ns);
    return (struct cost){energy_ns + (double)transfer_ns(phase), (double)(end_ns - due_ns)};
}

static struct cost event_cost(const struct simulated_run *run, size_t index, size_t node)
{
    const struct event *event = &run->events[index];
    struct simulated_rank *rank = &run->ranks[node * run->ranks_per_node + event->rank];
    struct phase phase = *event->phase;
    double chance = (double)(hash_mix(hash_mix(index) + node) % 1024) / 1024;
    int64_t less_ns = node ? (int64_t)(GREATEST_SPREAD * chance * (double)phase.compute_ns) : 0;
    phase.compute_ns -= less_ns;
    phase.arrival_ns -= less_ns;
    phase.wait_ns += less_ns;
    return run->policy == SIMULATED_ORACLE
               ? oracle_cost(run->simulation, &phase)
               : policy_cost(run->simulation, rank, &phase, event->next_site);
}

static void compare_delays(const struct simulated_run *run, int64_t now_ns)
{
    struct delay_slots own, merged = {0};
    for (struct simulated_rank *rank = run->ranks; rank < run->ranks + run->rank_count; rank++) {
        rank->batch = delay_begin_comparison(&rank->delay, now_ns, &own);
        delay_slots_merge(&merged, &own);
    }
    for (struct simulated_rank *rank = run->ranks; rank < run->ranks + run->rank_count; rank++)
        delay_end_comparison(&rank->delay, rank->batch, &merged);
}

static int compare_events(const void *a, const void *b)
{
    const struct phase *left = ((const struct event *)a)->phase;
    const struct phase *right = ((const struct event *)b)->phase;
    if (left->release_ns != right->release_ns)
        return left->release_ns < right->release_ns ? -1 : 1;
    return (left > right) - (left < right);
}

static void run_events(const struct simulated_run *run, struct simulated *sum)
{
    qsort(run->events, run->event_count, sizeof *run->events, compare_events);
    double energy_ns = 0, own_late_ns = 0, delay_ns = 0, covered_ns = 0;
    int64_t now_ns = 0, compared_ns = 0;
    for (size_t i = 0; i < run->event_count; i++) {
        double latest_ns = 0;
        now_ns = run->events[i].phase->release_ns;
        for (size_t node = 0; node < (size_t)run->simulation->nodes; node++) {
            struct cost cost = event_cost(run, i, node);
            energy_ns += cost.energy_ns;
            own_late_ns += cost.late_ns;
            latest_ns = fmax(latest_ns, cost.late_ns);
        }
        delay_ns += overlap_ns((double)now_ns, (double)now_ns + latest_ns, covered_ns, INFINITY);
        covered_ns = fmax(covered_ns, (double)now_ns + latest_ns);
        if (run->simulation->nodes > 1 && now_ns - compared_ns >= COMPARISON_INTERVAL_NS)
            compare_delays(run, compared_ns = now_ns);
    }
    /* The others spin at full speed meanwhile. */
    energy_ns += fmax(delay_ns * (double)run->rank_count - own_late_ns, 0);
    sum->seconds += ((double)now_ns + delay_ns) / 1e9;
    sum->energy += energy_ns / 1e9;
}

static int rank_start(const struct simulated_run *run, size_t number)
{
    const struct simulation *simulation = run->simulation;
    struct simulated_rank *rank = &run->ranks[number];
    rank->delay.node = &run->nodes[number / run->ranks_per_node];
    rank->delay.nodes = simulation->nodes;
    if (run->policy == SIMULATED_ORACLE)
        return 0;
    struct dvfs_settings settings = {.policy = (enum dvfs_mode)run->policy,
                                     .range = simulation->range,
                                     .timeout_ns = simulation->timeout_ns,
                                     .delay = &rank->delay,
                                     .budget_pct = simulation->budget_pct};
    settings.range.latency_ns = simulation->believed_latency_ns;
    rank->tracker = phase_tracker_create(&(struct phase_tracker_settings){
        .thresholds = simulation->thresholds, .trained = simulation->trained});
    rank->dvfs = dvfs_policy_create(&settings);
    if (!rank->tracker || !rank->dvfs)
        return -1;
    phase_tracker_set_dvfs(rank->tracker, rank->dvfs);
    return 0;
}

size_t simulate_count_ranks(const struct recording *run)
{
    size_t count = 0, first = 0;
    do
        count++;
    while ((first = recording_rank_end(run, first)) < run->count);
    return count;
}

int simulate_policy(const struct simulation *simulation, const struct recording *recording,
                    int policy, struct simulated *sum)
{
    struct simulated_run run = {simulation, policy, .event_count = recording->count,
                                .ranks_per_node = simulate_count_ranks(recording)};
    run.rank_count = run.ranks_per_node * (size_t)simulation->nodes;
    run.ranks = calloc(run.rank_count, sizeof *run.ranks);
    run.nodes = calloc((size_t)simulation->nodes, sizeof *run.nodes);
    run.events = calloc(run.event_count, sizeof *run.events);
    int status = run.ranks && run.nodes && run.events ? 0 : -1;
    for (size_t r = 0; status == 0 && r < run.rank_count; r++)
        status = rank_start(&run, r);
    const struct recorded_phase *rows = recording->phases;
    for (size_t r = 0, i = 0; status == 0 && r < run.ranks_per_node; r++)
        for (size_t end = recording_rank_end(recording, i); i < end; i++)
            run.events[i] =
                (struct event){&rows[i].phase, i + 1 < end ? rows[i + 1].phase.site : 0, r};
    if (status == 0)
        run_events(&run, sum);
    for (size_t r = 0; run.ranks && r < run.rank_count; r++) {
        phase_tracker_destroy(run.ranks[r].tracker);
        dvfs_policy_destroy(run.ranks[r].dvfs);
    }
    free(run.events);
    free(run.nodes);
    free(run.ranks);
    return status;
}
