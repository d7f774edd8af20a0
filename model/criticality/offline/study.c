#include "model/criticality/offline/study.h"

#include "common/util/array.h"

struct collector {
    example_list *examples;
    uint8_t fold;
    bool failed;
};

static uint8_t fold_of(size_t run)
{
    return (uint8_t)(1 + run % STUDY_FOLDS);
}

static void collect(const struct phase *phase, const struct forecast *forecast, enum verdict label,
                    void *context)
{
    (void)phase;
    struct collector *collector = context;
    if (label == VERDICT_UNSURE || forecast->features[FEATURE_BIAS] == 0)
        return;
    struct example example = {.has_early_sample = forecast->refined,
                              .critical = label == VERDICT_CRITICAL,
                              .fold = collector->fold};
    for (int i = 0; i < FEATURE_COUNT; i++)
        example.features[i] = (float)forecast->features[i];
    collector->failed |= !vector_push(collector->examples, example);
}

void study_offer_sample(struct phase_tracker *tracker, const struct phase *phase)
{
    if (phase->early_sample.wall_ns > 0 &&
        phase_tracker_current(tracker)->forecast.early_sample_ns > 0)
        phase_tracker_add_sample(tracker, &phase->early_sample);
}

static void add_score(struct score *sum, const struct score *score)
{
    for (int i = 0; i < OUTCOME_COUNT; i++)
        sum->counts[i] += score->counts[i];
}

static void replay_rank(struct phase_tracker *tracker, const struct recorded_phase *phases,
                        size_t count)
{
    struct hindsight hindsight = {0};
    int64_t now_ns = 0;
    for (size_t i = 0; i < count; i++) {
        const struct phase *phase = &phases[i].phase;
        study_offer_sample(tracker, phase);
        now_ns += phase->compute_ns;
        phase_tracker_arrive(tracker, i + 1 < count ? phases[i + 1].phase.site : 0, now_ns,
                             hindsight);
        now_ns += phase->wait_ns;
        phase_tracker_release(tracker, now_ns, phase->wait_ns);
        hindsight.imbalance_ns = phase->imbalance_ns;
    }
    phase_tracker_finish(tracker, hindsight);
}

static int replay_run(const struct recording *run, const struct phase_tracker_settings *settings,
                      struct phase_tracker_scores *sum)
{
    for (size_t first = 0, end; first < run->count; first = end) {
        end = recording_rank_end(run, first);
        struct phase_tracker *tracker = phase_tracker_create(settings);
        if (!tracker)
            return -1;
        replay_rank(tracker, &run->phases[first], end - first);
        add_score(&sum->model, &phase_tracker_scores(tracker)->model);
        add_score(&sum->last_collective, &phase_tracker_scores(tracker)->last_collective);
        phase_tracker_destroy(tracker);
    }
    return 0;
}

static int replay_untrained(const struct study *study, example_list *examples,
                            struct phase_tracker_scores *sum)
{
    struct collector collector = {.examples = examples};
    struct phase_tracker_settings settings = {
        .thresholds = study->thresholds, .labelled = collect, .context = &collector};
    for (size_t i = 0; i < study->run_count; i++) {
        collector.fold = fold_of(i);
        if (replay_run(&study->runs[i], &settings, sum) < 0 || collector.failed)
            return -1;
    }
    return 0;
}

int study_examples(const struct study *study, example_list *examples)
{
    struct phase_tracker_scores ignored = {0};
    return replay_untrained(study, examples, &ignored);
}

/* `models` has one for each fold. */
static void measure_importance(const example_list *examples, const struct weights *models,
                               double importance[FEATURE_COUNT])
{
    double count = (double)examples->count, means[FEATURE_COUNT] = {0};
    for (size_t n = 0; n < examples->count; n++)
        for (int i = 0; i < FEATURE_COUNT; i++)
            means[i] += examples->items[n].features[i] / count;

    for (size_t n = 0; n < examples->count; n++) {
        const struct example *example = &examples->items[n];
        const struct weights *model = &models[example->fold - 1];
        double loss = example_log_loss(example, model);
        for (int i = 0; i < FEATURE_COUNT; i++) {
            struct example ablated = *example;
            ablated.features[i] = (float)means[i];
            importance[i] += (example_log_loss(&ablated, model) - loss) / count;
        }
    }
}

static int evaluate_trained(const struct study *study, const struct weights *given,
                            const example_list *examples, struct evaluation *evaluation)
{
    struct weights models[STUDY_FOLDS];
    for (size_t i = 0; i < MIN(study->run_count, STUDY_FOLDS); i++)
        models[i] = given ? *given : weights_fit(examples, fold_of(i));

    struct phase_tracker_scores sum = {0};
    for (size_t i = 0; i < study->run_count; i++) {
        struct phase_tracker_settings settings = {.thresholds = study->thresholds,
                                                  .trained = &models[fold_of(i) - 1]};
        if (replay_run(&study->runs[i], &settings, &sum) < 0)
            return -1;
    }
    evaluation->trained = sum.model;
    measure_importance(examples, models, evaluation->importance);
    return 0;
}

int study_evaluate(const struct study *study, const struct weights *given,
                   struct evaluation *evaluation)
{
    example_list examples = {0};
    struct phase_tracker_scores untrained = {0};
    int status = replay_untrained(study, &examples, &untrained);
    *evaluation = (struct evaluation){.online = untrained.model,
                                      .last_collective = untrained.last_collective,
                                      .has_trained = given || study->run_count > 1};
    if (status == 0 && evaluation->has_trained)
        status = evaluate_trained(study, given, &examples, evaluation);
    free(examples.items);
    return status;
}
