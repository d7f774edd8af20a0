/* Both logistic models, fitted to many examples at once. Needs GSL. */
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

/* Minimises the sum of the examples' log-losses plus half the sum of the squared weights. A feature
 * that is 0 in every example keeps its first weight. The examples of fold `left_out` are not used,
 * unless that is 0. */
struct weights weights_fit(const example_list *examples, int left_out);

/* Of the model that would have answered. */
double example_log_loss(const struct example *example, const struct weights *weights);

#endif
