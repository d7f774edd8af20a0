#include "pmpi/core/comm.h"

#include <sys/random.h>

#include "common/util/hash.h"
#include "pmpi/core/await.h"
#include "pmpi/core/clock.h"
#include "pmpi/core/thread.h"

handle private_comm;

void private_comm_open(void)
{
    if (mpi.Comm_dup(mpi.comm_world, &private_comm) != MPI_SUCCESS)
        return;
    mpi.Comm_set_errhandler(private_comm, mpi.errors_return);
    world.agreed = true;
    if (getrandom(&world.id, sizeof world.id, GRND_NONBLOCK) != sizeof world.id)
        world.id = hash_mix(world.id ^ clock_ticks());
    world_broadcast(&world.id, sizeof world.id);
}

void private_comm_close(void)
{
    if (world.agreed)
        mpi.Comm_free(&private_comm);
    world.agreed = false;
}

int world_allreduce(double *values, int count, enum world_op op)
{
    if (!world.agreed)
        return -1;
    handle request = 0;
    bool was_in_weft = untimed_begin();
    int result = mpi.Iallreduce((void *)mpi.in_place, values, count, mpi.type_double, mpi.ops[op],
                                private_comm, &request);
    result = result == MPI_SUCCESS ? await_request(&request) : -1;
    untimed_end(was_in_weft);
    return result;
}

int world_broadcast(void *data, int bytes)
{
    if (!world.agreed)
        return -1;
    handle request = 0;
    bool was_in_weft = untimed_begin();
    int result = mpi.Ibcast(data, bytes, mpi.type_byte, 0, private_comm, &request);
    result = result == MPI_SUCCESS ? await_request(&request) : -1;
    untimed_end(was_in_weft);
    return result;
}

bool mpi_is_running(void)
{
    int initialised = 0, finalised = 0;
    if (!abi_load())
        return false;
    mpi.Initialized(&initialised);
    mpi.Finalized(&finalised);
    return initialised && !finalised;
}

int communicator_allreduce(uintptr_t comm, double *values, int count, enum world_op op)
{
    if (!mpi_is_running())
        return -1;
    bool was_in_weft = untimed_begin();
    int result =
        mpi.Allreduce((void *)mpi.in_place, values, count, mpi.type_double, mpi.ops[op], comm);
    untimed_end(was_in_weft);
    return result == MPI_SUCCESS ? 0 : -1;
}

uintptr_t communicator_from_fortran(int comm)
{
    return mpi_is_running() && mpi.comm_from_fortran ? mpi.comm_from_fortran(comm)
                                                     : (uintptr_t)(unsigned)comm;
}
