/* Reshapes a step that srun starts inside a job. */
#ifndef WEFT_SELECTOR_CLI_FILTER_STEP_H
#define WEFT_SELECTOR_CLI_FILTER_STEP_H

#include "selector/compat/compat.h"

#include "common/job/options.h"

/* Returns -1 if the step cannot run on its job's lanes. */
int step_reshape(slurm_opt_t *options, int component, const struct job_options *weft,
                 struct errmsg *err);

#endif
