#include "model/power/phase_tracker.h"

#include <stdlib.h>

#include "common/util/array.h"

/* Phases that can wait for their labels at once. */
#define PENDING 256

struct pending {
    struct phase phase;
    struct forecast forecast;
};

struct phase_tracker {
    struct phase_tracker_settings settings;
    struct forecaster *forecaster;
    struct dvfs_policy *dvfs;
    struct planned_phase current, last;
    int64_t arrivals;
    enum verdict last_label;
    struct phase_tracker_scores scores;
    uint64_t queued, labelled; /* running counts; the phases between them are in `pending` */
    size_t capacity;
    struct pending pending[];
};

struct phase_tracker *phase_tracker_create(const struct phase_tracker_settings *settings)
{
    size_t capacity = settings->label_delay_ns > 0 ? PENDING : 1;
    struct phase_tracker *tracker =
        calloc(1, sizeof *tracker + capacity * sizeof *tracker->pending);
    if (!tracker)
        return NULL;
    tracker->settings = *settings;
    tracker->capacity = capacity;
    tracker->last.phase.release_ns = tracker->current.start_ns = settings->start_ns;
    tracker->forecaster = forecaster_create(&settings->thresholds, settings->trained);
    if (tracker->forecaster)
        return tracker;
    free(tracker);
    return NULL;
}

void phase_tracker_destroy(struct phase_tracker *tracker)
{
    if (tracker)
        forecaster_destroy(tracker->forecaster);
    free(tracker);
}

void phase_tracker_set_dvfs(struct phase_tracker *tracker, struct dvfs_policy *dvfs)
{
    tracker->dvfs = dvfs;
}

static void label_oldest(struct phase_tracker *tracker)
{
    const struct pending *oldest = &tracker->pending[tracker->labelled++ % tracker->capacity];
    enum verdict label = phase_label(&oldest->phase, &tracker->settings.thresholds);
    /* Nothing comes before the first phase, so it has no prediction. */
    if (tracker->labelled > 1) {
        score_add(&tracker->scores.model, oldest->forecast.verdict, label);
        score_add(&tracker->scores.last_collective, tracker->last_label, label);
        forecaster_learn(tracker->forecaster, &oldest->forecast, &oldest->phase, label);
    }
    if (label != VERDICT_UNSURE)
        tracker->last_label = label;
    if (tracker->settings.labelled)
        tracker->settings.labelled(&oldest->phase, &oldest->forecast, label,
                                   tracker->settings.context);
}

/* The last phase's wait is now known to be over. */
static void close_last(struct phase_tracker *tracker, struct hindsight hindsight)
{
    if (tracker->arrivals == 0)
        return;
    struct phase phase = tracker->last.phase;
    if (tracker->dvfs)
        phase = dvfs_policy_record(tracker->dvfs, &tracker->last, hindsight.reference_wait_ns);
    phase.imbalance_ns = MAX(phase.imbalance_ns, hindsight.imbalance_ns);
    forecaster_remember(tracker->forecaster, &phase);
    if (tracker->queued - tracker->labelled == tracker->capacity)
        label_oldest(tracker);
    tracker->pending[tracker->queued++ % tracker->capacity] =
        (struct pending){phase, tracker->last.forecast};
}

static void label_until(struct phase_tracker *tracker, int64_t release_ns)
{
    while (tracker->labelled < tracker->queued &&
           tracker->pending[tracker->labelled % tracker->capacity].phase.release_ns <= release_ns)
        label_oldest(tracker);
}

void phase_tracker_arrive(struct phase_tracker *tracker, uint64_t site, int64_t now_ns,
                          struct hindsight last)
{
    close_last(tracker, last);
    label_until(tracker, now_ns - tracker->settings.label_delay_ns);

    struct phase *phase = &tracker->current.phase;
    phase->compute_ns = MAX(now_ns - tracker->last.phase.release_ns, 0);
    phase->arrival_ns = phase->release_ns = now_ns;
    tracker->last = tracker->current;
    tracker->current = (struct planned_phase){.phase.site = site};
    tracker->arrivals++;
}

static struct frequency_plan plan_from(struct phase_tracker *tracker, int64_t done_ns)
{
    if (!tracker->dvfs)
        return (struct frequency_plan){0};
    return dvfs_policy_plan(tracker->dvfs, &tracker->current, &tracker->last, done_ns);
}

int64_t phase_tracker_release(struct phase_tracker *tracker, int64_t now_ns, int64_t wait_ns)
{
    struct planned_phase *current = &tracker->current, *last = &tracker->last;
    last->phase.wait_ns += wait_ns;
    last->phase.release_ns = now_ns;
    struct phase before = tracker->dvfs ? dvfs_policy_undo(tracker->dvfs, last) : last->phase;
    current->phase.early_sample = (struct early_sample){0};
    forecast_begin(&current->forecast, tracker->forecaster, current->phase.site, &before);
    current->start_ns = now_ns;
    current->timeline.before = (struct frequency_requests){
        frequency_plan_shifted(last->timeline.now.phase, last->start_ns - now_ns),
        frequency_plan_shifted(last->timeline.now.wait, last->start_ns - now_ns)};
    current->timeline.now = (struct frequency_requests){.phase = plan_from(tracker, 0)};
    return before.wait_ns;
}

struct wait_plan phase_tracker_plan_wait(struct phase_tracker *tracker, int64_t since_ns,
                                         int64_t now_ns)
{
    /* After a computation that brief calls have divided, the arrival is told only with the release.
     */
    bool has_arrived = since_ns - tracker->last.phase.release_ns < PHASE_SHORTEST_NS;
    struct planned_phase *waiting = has_arrived ? &tracker->last : &tracker->current;
    struct wait_plan next = dvfs_policy_plan_wait(tracker->dvfs, waiting,
                                                  now_ns - waiting->start_ns, now_ns - since_ns);
    if (frequency_plan_slows(&next.plan))
        waiting->timeline.now.wait = next.plan;
    next.plan = frequency_plan_shifted(next.plan, waiting->start_ns);
    next.review_ns = MIN(next.review_ns, INT64_MAX - waiting->start_ns) + waiting->start_ns;
    return next;
}

void phase_tracker_add_sample(struct phase_tracker *tracker,
                              const struct early_sample *early_sample)
{
    struct planned_phase *current = &tracker->current;
    current->phase.early_sample = *early_sample;
    forecast_refine(&current->forecast, tracker->forecaster, early_sample);
    if (current->forecast.verdict == current->forecast.first_verdict)
        return;
    struct frequency_plan *plan = &current->timeline.now.phase;
    if (!frequency_plan_slows(plan))
        *plan = plan_from(tracker, early_sample->wall_ns);
    else if (current->forecast.verdict != VERDICT_NOT_CRITICAL)
        plan->stages[0].until_ns = MIN(plan->stages[0].until_ns, early_sample->wall_ns);
}

void phase_tracker_add_requesting(struct phase_tracker *tracker, int64_t lost_ns)
{
    tracker->current.requesting_ns += lost_ns;
}

void phase_tracker_shift(struct phase_tracker *tracker, int64_t offset_ns)
{
    tracker->last.phase.release_ns += offset_ns;
    tracker->current.start_ns += offset_ns;
}

/* Returns whether the search is over. Brief calls just after the release belong to the wait. */
static bool offer_imbalance(struct phase *phase, int64_t at_ns, int64_t imbalance_ns)
{
    if (at_ns < phase->arrival_ns - PHASE_SHORTEST_WAIT_NS)
        return false;
    if (at_ns < phase->release_ns + PHASE_SHORTEST_NS)
        phase->imbalance_ns = MAX(phase->imbalance_ns, imbalance_ns);
    return true;
}

void phase_tracker_add_imbalance(struct phase_tracker *tracker, int64_t at_ns, int64_t imbalance_ns)
{
    bool found = offer_imbalance(&tracker->last.phase, at_ns, imbalance_ns);
    for (uint64_t i = tracker->queued; !found && i > tracker->labelled; i--)
        found = offer_imbalance(&tracker->pending[(i - 1) % tracker->capacity].phase, at_ns,
                                imbalance_ns);
}

void phase_tracker_finish(struct phase_tracker *tracker, struct hindsight last)
{
    close_last(tracker, last);
    label_until(tracker, INT64_MAX);
}

const struct planned_phase *phase_tracker_current(const struct phase_tracker *tracker)
{
    return &tracker->current;
}

const struct planned_phase *phase_tracker_last(const struct phase_tracker *tracker)
{
    return &tracker->last;
}

const struct phase_tracker_scores *phase_tracker_scores(const struct phase_tracker *tracker)
{
    return &tracker->scores;
}
