/* Writes the timings as CSV, and progress to standard error. Only rank 0 uses it. */
#ifndef WEFT_VARBENCH_OUTPUT_H
#define WEFT_VARBENCH_OUTPUT_H

#include <stdio.h>

#include "contrib/varbench/location.h"
#include "contrib/varbench/options.h"

struct output {
    const struct options *options;
    int ranks;
    struct location *locations; /* one for each rank, which the caller fills in */
    double *seconds;            /* likewise, before each output_add() */

    FILE *out;
    long done;
    double work, time_s; /* over all ranks and iterations */
};

int output_open(struct output *output, const struct options *options, int ranks,
                struct errmsg *err);

/* Writes and flushes one iteration, so that a killed job keeps what it measured. `work` is per
 * rank. */
int output_add(struct output *output, double work, struct errmsg *err);

/* Accepts a output that is all zero, or that failed to open. */
int output_close(struct output *output, struct errmsg *err);

#endif
