/* Finds a way into the loop in which MPI waits, for pmpi/core/idle.h. Each way is tried at the
 * start of the run, and is used only if it is seen to work.
 *
 *   Open MPI             is told to call sched_yield(), by opal_progress_set_yield_when_idle().
 *   MPICH from 4.3       polls a function that is given to MPIX_Async_start(), on any network.
 *   Other MPIs on UCX    call ucp_worker_progress().
 *   Intel MPI            is told to call sched_yield(), by variables.
 *
 * These functions do nothing unless a mode requires the hooks.
 */
#ifndef WEFT_PMPI_CORE_PROGRESS_LOOP_H
#define WEFT_PMPI_CORE_PROGRESS_LOOP_H

/* Before MPI_Init. */
void progress_loop_prepare(void);

/* Collective, before the actions start. Also hides Weft's variables from the programs that this one
 * starts. */
void progress_loop_attach(void);

/* MPICH's MPI_Finalize begins by waiting until every function that it polls is done. */
void progress_loop_before_finalize(void);

/* At the end of the run. */
void progress_loop_detach(void);

#endif
