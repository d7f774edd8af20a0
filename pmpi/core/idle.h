/* Runs the actions' `idle` hooks from MPI's own progress loop, each time that it finds nothing to
 * do.
 *
 * Open MPI can be told to call sched_yield() there, and any MPI that is built on UCX calls
 * ucp_worker_progress(). libweft.so interposes both. With any other MPI the hooks never run.
 */
#ifndef WEFT_PMPI_CORE_IDLE_H
#define WEFT_PMPI_CORE_IDLE_H

#include <stdbool.h>

/* Before MPI_Init: tells Open MPI to yield, if the modes require it. */
void idle_prepare(void);

/* After MPI_Init: hides that setting from the programs that this one starts. */
void idle_restore_environment(void);

/* For an action's `start`, in mode sleep, dvfs or lend: turns the `idle` hooks on. Returns false if
 * this MPI is known never to call them. */
bool idle_enable(void);

/* For sched_yield(). Returns whether the system call can be skipped. */
bool idle_on_yield(void);

/* For ucp_worker_progress(), which has just handled `events`. */
void idle_on_progress(unsigned events);

#endif
