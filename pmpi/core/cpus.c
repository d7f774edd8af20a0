#include "pmpi/core/cpus.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/util/cpu_limit.h"
#include "pmpi/core/openmp_runtime.h"

typedef cpu_set_t cpu_mask[MAX_CPUS / CPU_SETSIZE];

/* A runtime that binds threads has narrowed the main thread to the first of its places. */
static void add_places(cpu_set_t *mask, int *scratch)
{
    const struct runtime *runtime = runtime_of_program();

    if (!runtime->complete || !(getenv("OMP_PLACES") || getenv("OMP_PROC_BIND") ||
                                getenv("GOMP_CPU_AFFINITY") || getenv("KMP_AFFINITY")))
        return;
    for (int place = runtime->omp_get_num_places() - 1; place >= 0; place--) {
        int count = runtime->omp_get_place_num_procs(place);

        runtime->omp_get_place_proc_ids(place, scratch);
        for (int i = 0; i < count; i++)
            CPU_SET_S(scratch[i], sizeof(cpu_mask), mask);
    }
}

int *cpus_of_rank(int *count, struct errmsg *err)
{
    cpu_mask mask;
    int *cpus = calloc(MAX_CPUS, sizeof(*cpus));

    if (!cpus || sched_getaffinity(0, sizeof(mask), mask) < 0) {
        error_format(err, "cannot read the rank's binding: %s", strerror(errno));
        free(cpus);
        return NULL;
    }
    add_places(mask, cpus);
    *count = 0;
    for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
        if (CPU_ISSET_S(cpu, sizeof(mask), mask))
            cpus[(*count)++] = cpu;
    }
    return cpus;
}

int cpus_numa_node(void)
{
    unsigned node = 0;

    syscall(SYS_getcpu, NULL, &node, NULL);
    return (int)node;
}

int cpus_bind(pid_t process, pid_t thread, int cpu)
{
    cpu_mask mask;

    /* The id of a thread that has ended may have been reused by another process. */
    if (syscall(SYS_tgkill, process, thread, 0) < 0)
        return -1;
    CPU_ZERO_S(sizeof(mask), mask);
    CPU_SET_S(cpu, sizeof(mask), mask);
    return sched_setaffinity(thread, sizeof(mask), mask);
}
