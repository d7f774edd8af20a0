/* Pauses the tasks of one job step, in a way that never undoes anybody else's suspension.
 *
 * Where Slurm keeps the step in cgroup v2, the tasks' own cgroups are frozen; `scontrol suspend`
 * freezes their parent, so the two do not conflict. Elsewhere the processes are stopped by signal.
 */
#ifndef WEFT_NODE_PROC_PAUSE_H
#define WEFT_NODE_PROC_PAUSE_H

#include "node/proc/processes.h"

struct pause;

/* For the step whose slurmstepd is `stepd_pid`, with the processes that it has now. */
struct pause *pause_create(pid_t stepd_pid, const struct process_list *list, struct errmsg *err);
/* Does not resume the step. */
void pause_destroy(struct pause *pause);

/* Neither waits for the change to take effect. Call them alternately. */
void pause_begin(struct pause *pause);
void pause_end(struct pause *pause);

/* Whether the step had a process that was neither stopped nor frozen at pause_create(). */
bool pause_step_is_running(const struct pause *pause);

/* Ends a pause that another process began. */
int pause_recover(pid_t stepd_pid, uid_t uid, struct errmsg *err);

#endif
