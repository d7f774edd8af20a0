/* The CPUs of a rank, and binding a thread to one of them. */
#ifndef WEFT_PMPI_CORE_CPUS_H
#define WEFT_PMPI_CORE_CPUS_H

#include <sys/types.h>

#include "common/util/error.h"

/* The OS numbers of this rank's CPUs, ascending, in an array that the caller frees. */
int *cpus_of_rank(int *count, struct errmsg *err);

/* The NUMA node on which the caller runs. */
int cpus_numa_node(void);

/* Binds a thread of a process to one CPU. Returns 0, or -1 with errno set: ESRCH if the thread has
 * ended. */
int cpus_bind(pid_t process, pid_t thread, int cpu);

#endif
