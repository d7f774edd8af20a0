/* Counts with PAPI around MPI calls, and shuts PAPI down before MPI. Exits with 77 if PAPI cannot
 * count here. */
#include <mpi.h>
#include <papi.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int events = PAPI_NULL, status = 77;
    long long count = 0;
    if (PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT &&
        PAPI_create_eventset(&events) == PAPI_OK &&
        PAPI_add_named_event(events, "perf::TASK-CLOCK") == PAPI_OK &&
        PAPI_start(events) == PAPI_OK) {
        usleep(1000);
        MPI_Barrier(MPI_COMM_WORLD);
        status = PAPI_stop(events, &count) == PAPI_OK && count > 0 ? 0 : 1;
    }
    PAPI_shutdown();
    usleep(1000);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return status;
}
