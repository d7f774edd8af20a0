#include "pmpi/core/await.h"

#include "pmpi/core/clock.h"

#define SPIN_NS 100000
/* As in Open MPI's MPI_Finalize. Other ranks may still need this one's progress. */
#define PAUSE_NS 100000

void await_pause(void)
{
    nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
}

int await_request(handle *request)
{
    int64_t spin_until_ns = clock_monotonic_ns() + SPIN_NS;
    for (;;) {
        any_status status;
        int done = 0;
        if (mpi.Test(request, &done, &status) != MPI_SUCCESS)
            return -1;
        if (done)
            return 0;
        if (clock_monotonic_ns() > spin_until_ns)
            await_pause();
    }
}
