#include "model/criticality/pilot.h"

#include <stdlib.h>

#include "common/array.h"

/* Phases that can wait for their labels at once. */
#define PENDING 256

struct pending {
    struct phase phase;
    struct forecast forecast;
};

struct pilot {
    struct pilot_settings settings;
    struct forecaster *forecaster;
    struct pace *pace;
    struct paced_phase current, last;
    int64_t arrivals;
    enum verdict last_label;
    struct pilot_scores scores;
    uint64_t queued, labelled; /* running counts; the phases between them are in `pending` */
    size_t capacity;
    struct pending pending[];
};

struct pilot *pilot_create(const struct pilot_settings *settings)
{
    size_t capacity = settings->label_delay_ns > 0 ? PENDING : 1;
    struct pilot *pilot = calloc(1, sizeof *pilot + capacity * sizeof *pilot->pending);
    if (!pilot)
        return NULL;
    pilot->settings = *settings;
    pilot->capacity = capacity;
    pilot->last.phase.release_ns = settings->start_ns;
    pilot->forecaster = forecaster_create(&settings->thresholds, settings->trained);
    if (pilot->forecaster)
        return pilot;
    free(pilot);
    return NULL;
}

void pilot_destroy(struct pilot *pilot)
{
    if (pilot)
        forecaster_destroy(pilot->forecaster);
    free(pilot);
}

void pilot_set_pace(struct pilot *pilot, struct pace *pace)
{
    pilot->pace = pace;
}

static void label_oldest(struct pilot *pilot)
{
    const struct pending *oldest = &pilot->pending[pilot->labelled++ % pilot->capacity];
    enum verdict label = phase_label(&oldest->phase, &pilot->settings.thresholds);
    /* Nothing comes before the first phase, so it has no prediction. */
    if (pilot->labelled > 1) {
        score_add(&pilot->scores.model, oldest->forecast.verdict, label);
        score_add(&pilot->scores.last_collective, pilot->last_label, label);
        forecaster_learn(pilot->forecaster, &oldest->forecast, &oldest->phase, label);
    }
    if (label != VERDICT_UNSURE)
        pilot->last_label = label;
    if (pilot->settings.labelled)
        pilot->settings.labelled(&oldest->phase, &oldest->forecast, label, pilot->settings.context);
}

/* The last phase's wait is now known to be over. */
static void close_last(struct pilot *pilot, struct hindsight hindsight)
{
    if (pilot->arrivals == 0)
        return;
    struct phase phase = pilot->last.phase;
    if (pilot->pace)
        phase = pace_settle(pilot->pace, &pilot->last, hindsight.witness_ns);
    phase.imbalance_ns = MAX(phase.imbalance_ns, hindsight.imbalance_ns);
    forecaster_remember(pilot->forecaster, &phase);
    if (pilot->queued - pilot->labelled == pilot->capacity)
        label_oldest(pilot);
    pilot->pending[pilot->queued++ % pilot->capacity] =
        (struct pending){phase, pilot->last.forecast};
}

static void label_until(struct pilot *pilot, int64_t release_ns)
{
    while (pilot->labelled < pilot->queued &&
           pilot->pending[pilot->labelled % pilot->capacity].phase.release_ns <= release_ns)
        label_oldest(pilot);
}

void pilot_arrive(struct pilot *pilot, uint64_t site, int64_t now_ns, struct hindsight last)
{
    close_last(pilot, last);
    label_until(pilot, now_ns - pilot->settings.label_delay_ns);

    struct phase *phase = &pilot->current.phase;
    phase->compute_ns = MAX(now_ns - pilot->last.phase.release_ns, 0);
    phase->arrival_ns = phase->release_ns = now_ns;
    pilot->last = pilot->current;
    pilot->current = (struct paced_phase){.phase.site = site};
    pilot->arrivals++;
}

static struct plan plan_from(struct pilot *pilot, int64_t done_ns)
{
    if (!pilot->pace)
        return (struct plan){0};
    return pace_plan(pilot->pace, &pilot->current.forecast, &pilot->last, done_ns,
                     pilot->last.phase.release_ns + done_ns - pilot->settings.start_ns);
}

int64_t pilot_release(struct pilot *pilot, int64_t now_ns, int64_t wait_ns)
{
    struct paced_phase *current = &pilot->current, *last = &pilot->last;
    last->phase.wait_ns += wait_ns;
    last->phase.release_ns = now_ns;
    struct phase before = pilot->pace ? pace_undo(pilot->pace, last) : last->phase;
    current->phase.glimpse = (struct glimpse){0};
    forecast_begin(&current->forecast, pilot->forecaster, current->phase.site, &before);
    current->plan = plan_from(pilot, 0);
    return before.wait_ns;
}

void pilot_glimpse(struct pilot *pilot, const struct glimpse *glimpse)
{
    struct paced_phase *current = &pilot->current;
    current->phase.glimpse = *glimpse;
    forecast_refine(&current->forecast, pilot->forecaster, glimpse);
    if (current->forecast.verdict == current->forecast.first_verdict)
        return;
    if (!plan_slows(&current->plan))
        current->plan = plan_from(pilot, glimpse->wall_ns);
    else if (current->forecast.verdict != VERDICT_NOT_CRITICAL)
        for (int i = 0; i < PLAN_STAGES; i++)
            current->plan.stages[i].until_ns =
                MIN(current->plan.stages[i].until_ns, glimpse->wall_ns);
}

void pilot_add_switching(struct pilot *pilot, int64_t lost_ns)
{
    pilot->current.switching_ns += lost_ns;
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

void pilot_add_imbalance(struct pilot *pilot, int64_t at_ns, int64_t imbalance_ns)
{
    bool found = offer_imbalance(&pilot->last.phase, at_ns, imbalance_ns);
    for (uint64_t i = pilot->queued; !found && i > pilot->labelled; i--)
        found =
            offer_imbalance(&pilot->pending[(i - 1) % pilot->capacity].phase, at_ns, imbalance_ns);
}

void pilot_finish(struct pilot *pilot, struct hindsight last)
{
    close_last(pilot, last);
    label_until(pilot, INT64_MAX);
}

const struct paced_phase *pilot_current(const struct pilot *pilot)
{
    return &pilot->current;
}

const struct paced_phase *pilot_last(const struct pilot *pilot)
{
    return &pilot->last;
}

const struct pilot_scores *pilot_scores(const struct pilot *pilot)
{
    return &pilot->scores;
}
