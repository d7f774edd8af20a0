/* The functions that MPI calls from its progress loop; see pmpi/core/idle.h. */
#include <sched.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "pmpi/core/attributes.h"
#include "pmpi/core/idle.h"
#include "pmpi/core/progress_loop.h"
#include "pmpi/core/symbols.h"
#include "pmpi/measure/forward.h"

WEFT_EXPORT int sched_yield(void)
{
    return idle_on_yield() ? 0 : (int)syscall(SYS_sched_yield);
}

typedef unsigned progress_function(void *worker);
WEFT_EXPORT progress_function ucp_worker_progress;

/* Returns how many events UCX handled. */
unsigned ucp_worker_progress(void *worker)
{
    static _Atomic(progress_function *) found;
    progress_function *progress = atomic_load_explicit(&found, memory_order_relaxed);
    if (!progress) {
        progress = (progress_function *)symbol_next("ucp_worker_progress");
        if (!progress)
            return 0;
        atomic_store_explicit(&found, progress, memory_order_relaxed);
    }

    unsigned events = progress(worker);
    idle_on_progress(events);
    return events;
}

#define FINALIZE_WRAPPER(symbol)                                                                   \
    WEFT_EXPORT int symbol(void);                                                                  \
    int symbol(void)                                                                               \
    {                                                                                              \
        static any_function *next;                                                                 \
        progress_loop_before_finalize();                                                           \
        return ((int (*)(void))symbol_function(#symbol, &next))();                                 \
    }

FINALIZE_WRAPPER(MPI_Finalize)
FINALIZE_WRAPPER(PMPI_Finalize)
