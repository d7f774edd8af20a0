#include "model/power/dvfs_policy.h"

#include <math.h>
#include <stdlib.h>

#include "common/util/array.h"

/* A plan is based on up to RECENT phases of its call site, and requires at least MIN_RECENT. */
#define RECENT 32
#define MIN_RECENT 2
#define VERDICTS 3
/* The weight of a cycle, relative to the one after it. */
#define DECAY 0.95f
/* The weight of an invented cycle without any slack, for what has not been seen yet. It is larger
 * where the models are unsure, since those cycles have little in common. */
#define SURPRISE_WEIGHT 0.1f
#define UNSURE_SURPRISE_WEIGHT 1.0f
/* The weight of each of three invented ends of a wait, for one that outlasts all known cycles. */
#define OUTLASTING_WEIGHT 0.03f
/* The part of a cycle by which a slowed rank aims to be early. */
#define MARGIN 0.005f
/* Phases are drifting if their steps from one to the next are smaller than this part of their
 * distances from the mean. */
#define DRIFTING_BELOW 0.7

/* The rest of the budget is for the delay that is under way, or not yet known from other nodes. */
#define SPENDABLE_SHARE 0.9
/* Even with all of the budget left, delay costs the energy of the ranks that wait. */
#define LEAST_PRICE 2
/* A plan requires enough unspent budget to cover this share of its worst-case delay. */
#define RESERVED_SHARE 0.25
/* A rank that waited for less than this part of its computation may have been the last. */
#define LAST_WAIT_SHARE 0.02
#define LEAST_SPARE_SHARE 0.03
#define EXPOSURE_MEMORY 16

/* A phase runs at full speed now and then, to measure how much its time depends on the clock. */
#define FIRST_PROBE_GAP 8
#define PROBE_GAP_DOUBLINGS 3
#define SHARE_MEMORY 6
#define MIN_CPU_SHARE 0.1
/* A smaller frequency change is too small to measure that from. */
#define MIN_MEASURABLE_STRETCH 0.1
/* Phases count as similar if they differ by at most this share. */
#define SIMILAR_SHARE 0.1

#define LATENCIES 5
#define PHASES_BETWEEN_LATENCIES 64

const char *const dvfs_mode_names[] = {"none", "timeout", "last-collective", "model", NULL};

struct cycle_ring {
    int64_t count;
    struct cycle recent[RECENT];
};

/* The phases after one call site. */
struct site_history {
    uint64_t id;
    struct cycle_ring *by_verdict;
    /* How often a wait was followed by a phase with slack, and how many waits that is based on. */
    double sheltered;
    int waits;
    double memory_share;  /* of the computation; 0, the safe guess, until it is measured */
    double full_speed_ns; /* of the last phase that was not slowed */
    int measurements, slowed_in_a_row;
};

struct dvfs_policy {
    struct dvfs_settings settings; /* with the latency that is believed */
    struct dvfs_stats stats;
    int64_t latencies_ns[LATENCIES], latency_count, phases_since_latency;
    struct site_history *waited_at; /* the site of the last phase, if that had slack */
    struct site_history sites[SITE_SLOTS];
    struct cycle_ring rings[SITE_SLOTS][VERDICTS];
};

struct dvfs_policy *dvfs_policy_create(const struct dvfs_settings *settings)
{
    struct dvfs_policy *dvfs = calloc(1, sizeof *dvfs);
    if (!dvfs)
        return NULL;
    dvfs->settings = *settings;
    dvfs->settings.range.latency_ns = MAX(settings->range.latency_ns, FREQUENCY_ASSUMED_LATENCY_NS);
    return dvfs;
}

void dvfs_policy_destroy(struct dvfs_policy *dvfs)
{
    free(dvfs);
}

bool dvfs_policy_wants_latency(const struct dvfs_policy *dvfs)
{
    return dvfs->latency_count < LATENCIES ||
           dvfs->phases_since_latency >= PHASES_BETWEEN_LATENCIES;
}

/* Believes the second longest of the last few, which ignores one disturbed timing. */
void dvfs_policy_add_latency(struct dvfs_policy *dvfs, int64_t latency_ns)
{
    dvfs->latencies_ns[dvfs->latency_count++ % LATENCIES] =
        MIN(latency_ns, FREQUENCY_GREATEST_LATENCY_NS);
    dvfs->phases_since_latency = 0;
    int64_t longest_ns = 0, second_ns = 0;
    for (int i = 0; i < LATENCIES; i++) {
        second_ns = MAX(second_ns, MIN(longest_ns, dvfs->latencies_ns[i]));
        longest_ns = MAX(longest_ns, dvfs->latencies_ns[i]);
    }
    uint32_t *believed_ns = &dvfs->settings.range.latency_ns;
    if (dvfs->latency_count >= LATENCIES || second_ns > *believed_ns)
        *believed_ns = (uint32_t)second_ns;
}

struct budget {
    double unspent_ns;
    double price; /* if anything is unspent */
};

static struct budget budget_at(const struct dvfs_policy *dvfs, int64_t now_ns)
{
    const struct dvfs_settings *settings = &dvfs->settings;
    double allowed_ns =
        SPENDABLE_SHARE * settings->budget_pct / 100 * (double)(now_ns - settings->start_ns);
    double unspent_ns = allowed_ns - (double)delay_total_ns(settings->delay, now_ns);
    double scarcity = unspent_ns > 0 ? allowed_ns / unspent_ns : 0;
    return (struct budget){unspent_ns, LEAST_PRICE * scarcity * scarcity};
}

/* NULL if the site has none. */
static const struct site_history *history_of(const struct dvfs_policy *dvfs,
                                             const struct forecast *forecast)
{
    const struct site_history *site = &dvfs->sites[forecast->slot];
    return site->by_verdict && site->id == forecast->site ? site : NULL;
}

static double cpu_share(const struct dvfs_policy *dvfs, const struct forecast *forecast)
{
    const struct site_history *site = history_of(dvfs, forecast);
    return site ? 1 - site->memory_share : 1;
}

static bool came_last(const struct phase *phase)
{
    return (double)phase->wait_ns <
           MAX(PHASE_SHORTEST_WAIT_NS, LAST_WAIT_SHARE * (double)phase->compute_ns);
}

static struct cycle cycle_of(struct phase phase)
{
    return (struct cycle){(float)phase.compute_ns, (float)(phase.compute_ns + phase.wait_ns), 1};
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
static void continue_drift(struct cycle *cycles, int count)
{
    struct cycle latest = cycles[count - 1];
    for (int i = 0; i < count - 1; i++) {
        cycles[i].compute_ns = latest.compute_ns + cycles[i + 1].compute_ns - cycles[i].compute_ns;
        cycles[i].length_ns = latest.length_ns + cycles[i + 1].length_ns - cycles[i].length_ns;
    }
}

static bool had_verdict(const struct forecast *forecast, enum verdict verdict)
{
    return forecast->verdict == verdict || forecast->first_verdict == verdict;
}

/* Lists the cycles that this one is expected to resemble. `before` may be NULL. */
static void pose_problem(struct plan_problem *problem, const struct dvfs_policy *dvfs,
                         const struct forecast *forecast, const struct planned_phase *before)
{
    const struct site_history *site = history_of(dvfs, forecast);
    problem->range = &dvfs->settings.range;
    problem->cpu_share = cpu_share(dvfs, forecast);
    problem->exposure = site ? 1 - site->sheltered : 1;
    problem->count = 0;
    if (dvfs->settings.policy == DVFS_LAST_COLLECTIVE && before)
        problem->cycles[problem->count++] = cycle_of(dvfs_policy_undo(dvfs, before));
    if (dvfs->settings.policy != DVFS_MODEL || !site)
        return;

    const struct cycle_ring *ring = &site->by_verdict[forecast->verdict];
    for (int64_t i = MAX(ring->count - RECENT, 0); i < ring->count; i++)
        problem->cycles[problem->count++] = ring->recent[i % RECENT];
    if (before && before->phase.site == site->id &&
        had_verdict(&before->forecast, forecast->verdict))
        problem->cycles[problem->count++] = cycle_of(dvfs_policy_undo(dvfs, before));
    if (is_drifting(problem->cycles, problem->count))
        continue_drift(problem->cycles, problem->count);
    for (int i = problem->count - 2; i >= 0; i--)
        problem->cycles[i].weight = problem->cycles[i + 1].weight * DECAY;
}

/* Planning takes some microseconds, which a rank without slack must not lose. */
static bool often_has_slack(const struct plan_problem *problem)
{
    double balance = 0;
    for (int i = 0; i < problem->count; i++)
        balance += spare_share(problem->cycles[i]) > LEAST_SPARE_SHARE ? problem->cycles[i].weight
                                                                       : -problem->cycles[i].weight;
    return balance > 0;
}

static bool is_due_for_probe(const struct site_history *site)
{
    return site && site->slowed_in_a_row >= FIRST_PROBE_GAP
                                                << MIN(site->measurements, PROBE_GAP_DOUBLINGS);
}

struct frequency_plan dvfs_policy_plan(struct dvfs_policy *dvfs,
                                       const struct planned_phase *current,
                                       const struct planned_phase *before, int64_t done_ns)
{
    const struct forecast *forecast = &current->forecast;
    bool predicts = dvfs->settings.policy == DVFS_MODEL;
    if (dvfs->settings.waits_only || (predicts && (forecast->verdict == VERDICT_CRITICAL ||
                                                   is_due_for_probe(history_of(dvfs, forecast)))))
        return (struct frequency_plan){0};
    struct plan_problem problem;
    pose_problem(&problem, dvfs, forecast, before);
    if (problem.count < (predicts ? MIN_RECENT : 1) || !often_has_slack(&problem))
        return (struct frequency_plan){0};
    struct budget budget = budget_at(dvfs, current->start_ns + done_ns);
    if (budget.unspent_ns <= 0) {
        dvfs->stats.backoffs++;
        return (struct frequency_plan){0};
    }

    float length_ns = problem.cycles[problem.count - 1].length_ns;
    for (int i = 0; i < problem.count; i++)
        problem.cycles[i].length_ns =
            MAX(problem.cycles[i].length_ns * (1 - MARGIN), problem.cycles[i].compute_ns);
    if (predicts)
        problem.cycles[problem.count++] = (struct cycle){
            length_ns, length_ns,
            forecast->verdict == VERDICT_UNSURE ? UNSURE_SURPRISE_WEIGHT : SURPRISE_WEIGHT};
    problem.price = budget.price;
    int64_t entry_khz =
        done_ns ? 0 : frequency_requested_at(&current->timeline.before, -1).freq_khz;
    return plan_phase(&problem, done_ns, entry_khz, budget.unspent_ns / RESERVED_SHARE);
}

struct wait_plan dvfs_policy_plan_wait(const struct dvfs_policy *dvfs,
                                       const struct planned_phase *waiting, int64_t now_ns,
                                       int64_t waited_ns)
{
    const struct dvfs_settings *settings = &dvfs->settings;
    struct wait_plan next = {.review_ns = now_ns + MAX(waited_ns / 2, 2 * (int64_t)WAIT_REVIEW_NS)};
    next.starts_at_top =
        !frequency_effective_at(&waiting->timeline, settings->range.latency_ns, now_ns).freq_khz;
    struct budget budget = budget_at(dvfs, waiting->start_ns + now_ns);
    if (settings->policy == DVFS_NONE || budget.unspent_ns <= 0)
        return next;
    if (settings->policy != DVFS_MODEL) {
        if (waited_ns < settings->timeout_ns)
            return (struct wait_plan){.review_ns = now_ns + settings->timeout_ns - waited_ns};
        return (struct wait_plan){
            {now_ns, {{settings->range.floor_khz, INT64_MAX}}}, INT64_MAX, next.starts_at_top};
    }

    struct plan_problem problem;
    pose_problem(&problem, dvfs, &waiting->forecast, NULL);
    problem.price = budget.price;
    for (int i = 0; i < 3; i++)
        problem.cycles[problem.count++] =
            (struct cycle){0, (float)now_ns + (float)(waited_ns << i) / 2, OUTLASTING_WEIGHT};
    next.plan = plan_wait(&problem, now_ns);
    int64_t until_ns = next.plan.stages[0].until_ns;
    if (frequency_plan_slows(&next.plan))
        next.review_ns = until_ns < INT64_MAX ? until_ns + settings->range.latency_ns : INT64_MAX;
    return next;
}

/* The time that lower frequencies added to the computation, if `share` of it scales with them. */
static double stretched_ns(const struct dvfs_policy *dvfs, const struct planned_phase *planned,
                           double share)
{
    const struct frequency_range *range = &dvfs->settings.range;
    double sum_ns = 0;
    for (int64_t now_ns = 0; now_ns < planned->phase.compute_ns;) {
        struct frequency_stage stage =
            frequency_effective_at(&planned->timeline, range->latency_ns, now_ns);
        int64_t until_ns = MIN(stage.until_ns, planned->phase.compute_ns);
        if (stage.freq_khz) {
            double stretch = frequency_stretch(range, (uint32_t)stage.freq_khz, share);
            sum_ns += (double)(until_ns - now_ns) * stretch / (1 + stretch);
        }
        now_ns = until_ns;
    }
    return sum_ns;
}

static int64_t added_ns(const struct dvfs_policy *dvfs, const struct planned_phase *planned,
                        double share)
{
    return MIN(planned->requesting_ns + (int64_t)stretched_ns(dvfs, planned, share),
               planned->phase.compute_ns);
}

static struct phase at_full_speed(struct phase phase, int64_t added, int64_t late_ns)
{
    phase.compute_ns -= added;
    phase.wait_ns += added - MIN(late_ns, added);
    return phase;
}

struct phase dvfs_policy_undo(const struct dvfs_policy *dvfs, const struct planned_phase *planned)
{
    int64_t added = added_ns(dvfs, planned, cpu_share(dvfs, &planned->forecast));
    return at_full_speed(planned->phase, added, came_last(&planned->phase) ? added : 0);
}

/* Compares a slowed phase with the one at full speed just before, if they seem to be alike. */
static void measure_memory_share(const struct dvfs_policy *dvfs, struct site_history *site,
                                 const struct planned_phase *planned)
{
    double compute_ns = (double)planned->phase.compute_ns;
    double clock_stretch = compute_ns / MAX(compute_ns - stretched_ns(dvfs, planned, 1), 1) - 1;
    double stretch = compute_ns / MAX(site->full_speed_ns, 1) - 1;
    if (clock_stretch < MIN_MEASURABLE_STRETCH || stretch < -SIMILAR_SHARE)
        return;
    double share = MIN(MAX(stretch / clock_stretch, MIN_CPU_SHARE), 1 + SIMILAR_SHARE);
    site->measurements++;
    site->memory_share +=
        (1 - share - site->memory_share) / MIN(site->measurements + 1, SHARE_MEMORY);
    site->memory_share = MAX(site->memory_share, 0);
}

static void remember(struct dvfs_policy *dvfs, const struct planned_phase *planned,
                     struct phase phase)
{
    const struct forecast *forecast = &planned->forecast;
    bool has_slack = phase.wait_ns > dvfs->settings.range.latency_ns / 2;
    struct site_history *site = &dvfs->sites[forecast->slot], *before = dvfs->waited_at;
    if (before) {
        before->waits = MIN(before->waits + 1, EXPOSURE_MEMORY);
        before->sheltered += (has_slack - before->sheltered) / (before->waits + 1);
    }
    dvfs->waited_at = has_slack ? site : NULL;

    if (!history_of(dvfs, forecast)) {
        *site =
            (struct site_history){.id = forecast->site, .by_verdict = dvfs->rings[forecast->slot]};
        for (int i = 0; i < VERDICTS; i++)
            site->by_verdict[i].count = 0;
    }
    for (enum verdict verdict = 0; verdict < VERDICTS; verdict++) {
        struct cycle_ring *ring = &site->by_verdict[verdict];
        if (had_verdict(forecast, verdict))
            ring->recent[ring->count++ % RECENT] = cycle_of(phase);
    }
    if (forecast->verdict != VERDICT_NOT_CRITICAL)
        return;
    if (!frequency_plan_slows(&planned->timeline.now.phase)) {
        site->full_speed_ns = (double)phase.compute_ns;
        site->slowed_in_a_row = 0;
    } else if (site->slowed_in_a_row++ == 0 && site->full_speed_ns > 0) {
        measure_memory_share(dvfs, site, planned);
    }
}

struct phase dvfs_policy_record(struct dvfs_policy *dvfs, const struct planned_phase *planned,
                                int64_t reference_wait_ns)
{
    /* The charge does not rely on the memory-bound share, which is only an estimate. */
    int64_t late_ns = came_last(&planned->phase) ? added_ns(dvfs, planned, 1) : 0;
    if (reference_wait_ns)
        late_ns = MIN(late_ns, reference_wait_ns);
    delay_charge(dvfs->settings.delay, planned->phase.release_ns, late_ns);
    dvfs->stats.late_ns += late_ns;
    dvfs->stats.slowed_phases += frequency_plan_slows(&planned->timeline.now.phase);
    dvfs->phases_since_latency++;
    struct phase phase = at_full_speed(
        planned->phase, added_ns(dvfs, planned, cpu_share(dvfs, &planned->forecast)), late_ns);
    remember(dvfs, planned, phase);
    return phase;
}

struct dvfs_stats dvfs_policy_stats(const struct dvfs_policy *dvfs)
{
    struct dvfs_stats stats = dvfs->stats;
    stats.latency_ns = dvfs->settings.range.latency_ns;
    return stats;
}
