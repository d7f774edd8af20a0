/* Batch fitting of both logistic models. */
#ifndef WEFT_MODEL_CRITICALITY_OFFLINE_FIT_H
#define WEFT_MODEL_CRITICALITY_OFFLINE_FIT_H

#include "common/util/vector.h"
#include "model/criticality/forecast.h"

struct example {
    float features[FEATURE_COUNT];
    bool has_early_sample; /* if not, it has only the features from history */
    bool critical;
    uint8_t fold; /* from 1; the examples of a run share it */
};

typedef VECTOR(struct example) example_list;

/* Minimises the sum of the examples' log-losses plus half the sum of the squared weights. A
 * feature that is 0 in every example keeps its prior weight. The examples of fold `left_out` are
 * skipped; 0 skips none. */
struct weights weights_fit(const example_list *examples, int left_out);

/* The loss under whichever model applies: with or without the early sample. */
double example_log_loss(const struct example *example, const struct weights *weights);

#endif
