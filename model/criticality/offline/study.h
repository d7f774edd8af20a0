/* Replays recorded runs through the run-time predictor, to train and evaluate models. Each
 * function returns 0, or -1 if memory runs out. */
#ifndef WEFT_MODEL_CRITICALITY_OFFLINE_STUDY_H
#define WEFT_MODEL_CRITICALITY_OFFLINE_STUDY_H

#include "model/criticality/offline/fit.h"
#include "model/criticality/offline/recording.h"
#include "model/power/phase_tracker.h"

#define STUDY_FOLDS 5

struct study {
    const struct recording *runs;
    size_t run_count;
    struct thresholds thresholds;
};

/* Appends every labelled phase. The caller frees the list, also after a failure. */
int study_examples(const struct study *study, example_list *examples);

struct evaluation {
    struct score online; /* starting from nothing */
    struct score last_collective;
    /* The rest needs a given model, or several runs. */
    bool has_trained;
    struct score trained; /* starting from a model that has not seen the run */
    /* By how much the mean log-loss of that model rises if a feature is held at its mean. */
    double importance[FEATURE_COUNT];
};

/* Without `given`, it cross-validates: each fold of runs is scored by a model fitted to the
 * others. */
int study_evaluate(const struct study *study, const struct weights *given,
                   struct evaluation *evaluation);

/* Gives the tracker the phase's recorded early sample, if the tracker would have taken one. */
void study_offer_sample(struct phase_tracker *tracker, const struct phase *phase);

#endif
