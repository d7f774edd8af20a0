/* Reads the options of srun, sbatch and salloc from Slurm's own structure. */
#ifndef WEFT_SELECTOR_CLI_FILTER_OPTIONS_H
#define WEFT_SELECTOR_CLI_FILTER_OPTIONS_H

#include "selector/compat/compat.h"

#include "model/submit/client_options.h"

struct client_options options_read(slurm_opt_t *options, int component);

#endif
