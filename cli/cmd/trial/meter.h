/* The energy of a trial's nodes, from a step that stays on each of them. Slurm meters that step if
 * it gathers energy. Otherwise the step reads the RAPL counters when asked. */
#ifndef WEFT_CLI_CMD_TRIAL_METER_H
#define WEFT_CLI_CMD_TRIAL_METER_H

#include <stdio.h>

#include "cli/cmd/trial/step.h"

struct meter {
    struct step step;
    long nodes;
    FILE *answers; /* NULL if energy cannot be read; `reason` then says why */
    struct errmsg reason;
    /* If Slurm meters: a second step on the compact nodes alone, and the ids of both. */
    struct step compact_step;
    FILE *compact_answers;
    char step_id[48], compact_step_id[48];
};

/* Since the meter started; NAN if energy cannot be read. */
struct meter_reading {
    double seconds;
    double compact_joules; /* of the nodes that a compact run takes */
    double joules;         /* of all */
};

void meter_start(struct meter *meter, const struct allocation *alloc);
struct meter_reading meter_read(struct meter *meter);
void meter_stop(struct meter *meter);

/* What runs on each node, as `weft trial --meter`. Returns the exit status. */
int meter_serve(void);

#endif
