/* The table of timings, and the progress and summary on standard error. Rank 0 keeps it. */
#ifndef WEFT_VARBENCH_JOURNAL_H
#define WEFT_VARBENCH_JOURNAL_H

#include <stdio.h>

#include "contrib/varbench/options.h"
#include "contrib/varbench/seat.h"

struct journal {
    const struct options *options;
    int ranks;
    struct seat *seats; /* one for each rank, which the caller fills in */
    double *seconds;    /* likewise, before each journal_add() */

    FILE *out;
    long done;
    double work, time_s; /* over all ranks and iterations */
};

int journal_open(struct journal *journal, const struct options *options, int ranks,
                 struct errmsg *err);

/* Writes one iteration out at once, so that a job that is killed leaves all that it measured.
 * `work` is each rank's. */
int journal_add(struct journal *journal, double work, struct errmsg *err);

/* Accepts a journal that is all zero, or that failed to open. */
int journal_close(struct journal *journal, struct errmsg *err);

#endif
