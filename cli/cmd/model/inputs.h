/* What the verbs of `weft model` read: recorded runs, models and thresholds. */
#ifndef WEFT_CLI_CMD_MODEL_INPUTS_H
#define WEFT_CLI_CMD_MODEL_INPUTS_H

#include "common/util/error.h"
#include "model/criticality/offline/study.h"

/* All zero is empty. */
struct recordings {
    VECTOR(struct recorded_phase) phases;
    VECTOR(struct recording) runs;
};

/* Each path is a file of phases, or a directory of them. Call recordings_clear() even after a
 * failure. */
int recordings_load(struct recordings *recordings, char **paths, int count, struct errmsg *err);
void recordings_clear(struct recordings *recordings);

int weights_load(const char *path, struct weights *weights, struct errmsg *err);

#define THRESHOLD_ARG(thresholds, member, name, value_name, help)                                  \
    {                                                                                              \
        name, value_name, help, .number = &(thresholds).member, .min = least_thresholds.member,    \
                                .max = greatest_thresholds.member                                  \
    }

/* Entries for a table of struct arg. */
#define THRESHOLD_ARGS(thresholds)                                                                 \
    THRESHOLD_ARG(thresholds, imbalance_ms, "imbalance-ms", "MS",                                  \
                  "label only phases with this much imbalance (default 0.5)"),                     \
        THRESHOLD_ARG(thresholds, imbalance_share, "imbalance-share", "S",                         \
                      "and at least this fraction of their length (default 0.1)"),                 \
        THRESHOLD_ARG(thresholds, share, "critical-share", "S",                                    \
                      "critical ranks wait under this fraction of the imbalance (default 0.25)"),  \
        THRESHOLD_ARG(thresholds, confidence, "confidence", "P",                                   \
                      "predict only with this confidence (default 0.95)")

#endif
