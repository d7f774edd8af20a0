/* weft trial --vary: one command at several values of a variable, or of the number of ranks. */
#ifndef WEFT_CLI_CMD_TRIAL_SWEEP_H
#define WEFT_CLI_CMD_TRIAL_SWEEP_H

#include "cli/cmd/trial/trial.h"
#include "model/analysis/knee.h"

#define SWEEP_MAX_VALUES 32
#define SWEEP_RANKS "ntasks"

enum sweep_cost {
    COST_TIME,
    COST_ENERGY,
    COST_PRODUCT,
    COST_COUNT
};

struct sweep_value {
    const char *text;
    struct series runs;
    VECTOR(double) joules, products;
    struct errmsg failure; /* empty unless a run failed */
};

struct sweep {
    char *name;                                  /* owns the values' texts too */
    struct sweep_value values[SWEEP_MAX_VALUES]; /* ascending if all are numbers; else as given */
    size_t count;
    const struct trial *trial;
};

/* Reads NAME=A,B,... Call sweep_clear() whether or not it succeeds. */
int sweep_parse(struct sweep *sweep, const char *text, struct errmsg *err);
void sweep_clear(struct sweep *sweep);

/* A value at which the program fails is left out. What was measured before an error stays. */
int sweep_run(struct sweep *sweep, struct trial *trial, struct errmsg *err);

/* Prints the result, and writes sweep.json and sweep.html. Fails if no value has a run. */
int sweep_present(const struct sweep *sweep, bool json, struct errmsg *err);

#endif
