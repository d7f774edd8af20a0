/* Limits early samples while they add little to the predictions. One costs tens of microseconds,
 * which is a noticeable part of a phase of a few milliseconds. */
#ifndef WEFT_MODEL_CRITICALITY_SAMPLE_WORTH_H
#define WEFT_MODEL_CRITICALITY_SAMPLE_WORTH_H

#include <stdbool.h>
#include <stdint.h>

#include "model/criticality/forecast.h"

/* All zero is the start, at which every sample is allowed. */
struct sample_worth {
    double useless_share; /* of recent samples: those that did not put an answer right */
    int64_t last_ns;
};

/* For every phase, once its label is known. */
void sample_worth_record(struct sample_worth *worth, const struct forecast *forecast,
                         enum verdict label);

/* Whether to take a sample that the forecast asks for. If so, it counts as taken. */
bool sample_worth_allows(struct sample_worth *worth, int64_t now_ns);

#endif
