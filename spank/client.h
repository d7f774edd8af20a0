/* The plugin inside srun, sbatch and salloc. */
#ifndef WEFT_SPANK_CLIENT_H
#define WEFT_SPANK_CLIENT_H

#include <slurm/spank.h>

#include "common/job/request.h"

/* Before the options are read: removes what was inherited from an enclosing job or step. */
void client_start(void);

/* After each option: makes the options so far available to the cli_filter plugin. */
void client_publish_options(const struct request *given);

/* After the options of one job component were read: validates them, and puts them in the
 * environment for the compute nodes. */
int client_submit(const struct request *given, struct errmsg *err);

/* Passes what cli_filter.lua has left for the controller, if anything, on to it. */
void client_forward_filtered(spank_t spank);

#endif
