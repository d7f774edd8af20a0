/* Times and durations as sacct prints them. Errors quote the text, and say what was expected. */
#ifndef WEFT_CLI_CMD_REPLAY_SLURM_TIME_H
#define WEFT_CLI_CMD_REPLAY_SLURM_TIME_H

#include <stdbool.h>

#include "common/util/error.h"

/* Whether sacct says that there is no value: Unknown, None, UNLIMITED and the like. */
bool slurm_time_is_unset(const char *text);

/* YYYY-MM-DDTHH:MM[:SS], or with a blank for the T. It has no zone, and is read as UTC. */
int slurm_time_read(const char *text, double *time_s, struct errmsg *err);

/* [DAYS-]HH:MM:SS or MM:SS. */
int slurm_duration_read(const char *text, double *duration_s, struct errmsg *err);

#endif
