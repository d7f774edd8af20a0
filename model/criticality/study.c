#include "model/criticality/study.h"

#include "common/array.h"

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
    struct example example = {.glimpsed = forecast->refined,
                              .critical = label == VERDICT_CRITICAL,
                              .fold = collector->fold};
    for (int i = 0; i < FEATURE_COUNT; i++)
        example.features[i] = (float)forecast->features[i];
    collector->failed |= !vector_push(collector->examples, example);
}

void study_offer_glimpse(struct pilot *pilot, const struct phase *phase)
{
    if (phase->glimpse.wall_ns > 0 && pilot_current(pilot)->forecast.glimpse_ns > 0)
        pilot_glimpse(pilot, &phase->glimpse);
}

static void add_score(struct score *sum, const struct score *score)
{
    for (int i = 0; i < OUTCOME_COUNT; i++)
        sum->counts[i] += score->counts[i];
}

static void replay_rank(struct pilot *pilot, const struct recorded_phase *phases, size_t count)
{
    struct hindsight hindsight = {0};
    int64_t now_ns = 0;
    for (size_t i = 0; i < count; i++) {
        const struct phase *phase = &phases[i].phase;
        study_offer_glimpse(pilot, phase);
        now_ns += phase->compute_ns;
        pilot_arrive(pilot, i + 1 < count ? phases[i + 1].phase.site : 0, now_ns, hindsight);
        now_ns += phase->wait_ns;
        pilot_release(pilot, now_ns, phase->wait_ns);
        hindsight.imbalance_ns = phase->imbalance_ns;
    }
    pilot_finish(pilot, hindsight);
}

static int replay_run(const struct recording *run, const struct pilot_settings *settings,
                      struct pilot_scores *sum)
{
    for (size_t first = 0, end; first < run->count; first = end) {
        end = recording_rank_end(run, first);
        struct pilot *pilot = pilot_create(settings);
        if (!pilot)
            return -1;
        replay_rank(pilot, &run->phases[first], end - first);
        add_score(&sum->model, &pilot_scores(pilot)->model);
        add_score(&sum->last_collective, &pilot_scores(pilot)->last_collective);
        pilot_destroy(pilot);
    }
    return 0;
}

static int replay_untrained(const struct study *study, example_list *examples,
                            struct pilot_scores *sum)
{
    struct collector collector = {.examples = examples};
    struct pilot_settings settings = {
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
    struct pilot_scores ignored = {0};
    return replay_untrained(study, examples, &ignored);
}

/* `models` has one for each fold. */
static void weigh_features(const example_list *examples, const struct weights *models,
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
            struct example blinded = *example;
            blinded.features[i] = (float)means[i];
            importance[i] += (example_log_loss(&blinded, model) - loss) / count;
        }
    }
}

static int judge_trained(const struct study *study, const struct weights *given,
                         const example_list *examples, struct evaluation *evaluation)
{
    struct weights models[STUDY_FOLDS];
    for (size_t i = 0; i < MIN(study->run_count, STUDY_FOLDS); i++)
        models[i] = given ? *given : weights_fit(examples, fold_of(i));

    struct pilot_scores sum = {0};
    for (size_t i = 0; i < study->run_count; i++) {
        struct pilot_settings settings = {.thresholds = study->thresholds,
                                          .trained = &models[fold_of(i) - 1]};
        if (replay_run(&study->runs[i], &settings, &sum) < 0)
            return -1;
    }
    evaluation->trained = sum.model;
    weigh_features(examples, models, evaluation->importance);
    return 0;
}

int study_evaluate(const struct study *study, const struct weights *given,
                   struct evaluation *evaluation)
{
    example_list examples = {0};
    struct pilot_scores untrained = {0};
    int status = replay_untrained(study, &examples, &untrained);
    *evaluation = (struct evaluation){.online = untrained.model,
                                      .last_collective = untrained.last_collective,
                                      .has_trained = given || study->run_count > 1};
    if (status == 0 && evaluation->has_trained)
        status = judge_trained(study, given, &examples, evaluation);
    free(examples.items);
    return status;
}
