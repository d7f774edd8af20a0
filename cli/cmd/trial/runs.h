/* The measurements of a trial. Each run's output goes to a log of its own. */
#ifndef WEFT_CLI_CMD_TRIAL_RUNS_H
#define WEFT_CLI_CMD_TRIAL_RUNS_H

#include "cli/cmd/trial/trial.h"

/* Runs the program once by itself, and adds the run to `series`. Returns 0; 1 if the program
 * failed; or -1 if the trial cannot go on. */
int run_alone(struct trial *trial, const struct program *program, enum step_kind kind,
              struct series *series, struct errmsg *err);

/* Beside a reference partner, the job runs once, and the partner from before its start until after
 * its end. Beside a second command, whichever ends is restarted until each has had all its runs;
 * the run that is then under way would lack a partner, and is stopped and discarded. */
int run_striped(struct trial *trial, struct program *partner, struct errmsg *err);

#endif
