/* The smallest value of a setting that is good enough. The method is that of Breslow's chapter 4.
 */
#ifndef WEFT_MODEL_ANALYSIS_KNEE_H
#define WEFT_MODEL_ANALYSIS_KNEE_H

#include <stdbool.h>

#include "model/analysis/comparison.h"

#define KNEE_TOLERANCE 0.05

struct knee {
    size_t best;     /* the lowest mean */
    size_t smallest; /* the first within the tolerance of that */
    bool is_flat;    /* no value before `smallest` is worse beyond doubt, so there is no knee */
};

/* `costs` has at least one run for each value, in ascending order of the values. */
struct knee knee_find(const struct repeats *costs, size_t count);

/* The geometric mean of one value's runs. Its interval comes from the spread within all values, and
 * is NAN if none has two runs. */
struct ratio knee_mean(const struct repeats *costs, size_t count, size_t index);

#endif
