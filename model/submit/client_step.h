/* Gives the options of srun the meaning on lanes that they would have had without. */
#ifndef WEFT_MODEL_SUBMIT_CLIENT_STEP_H
#define WEFT_MODEL_SUBMIT_CLIENT_STEP_H

#include "model/sched/step_shape.h"
#include "model/submit/client_options.h"

/* Returns -1 if the step cannot start. Otherwise `message` is empty, or a warning for the user. */
int client_reshape_step(struct client_options *options, const struct job_options *weft,
                        struct errmsg *message);

/* Reads a value of SLURM_JOB_CPUS_PER_NODE, such as "16(x2),8", which may be NULL. */
struct job_lanes client_read_lanes(const char *list, long lanes_per_node);

#endif
