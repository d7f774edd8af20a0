/* Turns a new job's request for compact nodes into one for lanes, inside srun and salloc. These
 * launch tasks and set variables from their own copy of the request, which the controller cannot
 * change. */
#ifndef WEFT_MODEL_SUBMIT_CLIENT_JOB_H
#define WEFT_MODEL_SUBMIT_CLIENT_JOB_H

#include "model/submit/client_options.h"
#include "model/submit/filtered.h"

/* Completes `filtered`, which has the request. */
void client_reshape_job(struct client_options *options, const struct job_options *weft,
                        struct filtered *filtered);

#endif
