/* The plugin inside slurmstepd, which runs one step on one node. */
#ifndef WEFT_SPANK_STEP_H
#define WEFT_SPANK_STEP_H

#include "common/job/request.h"
#include "spank/feature.h"

/* As root: learns what the step asked for and what it holds. `given` has the options that Slurm
 * delivered. A mistake is kept for the tasks to report, as an error here would drain the node. */
void step_open(spank_t spank, const struct request *given);

/* The open step, ready for use in the current hook; NULL if it asked nothing that can be done. */
const struct step *step_current(spank_t spank);

/* In a task, as the user: binds it and prepares its environment. Ends the task, with the reason
 * on its standard error, if what was asked cannot be done. */
void step_prepare_task(spank_t spank, int local_task);

void step_close(void);

#endif
