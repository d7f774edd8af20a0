// Leaves MPI calls by exceptions, and ends MPI from a static destructor.
#define OMPI_SKIP_MPICXX
#define MPICH_SKIP_MPICXX
#include <mpi.h>

#include <cstdio>
#include <stdexcept>

namespace
{

struct Environment {
    Environment()
    {
        MPI_Init(nullptr, nullptr);
    }
    ~Environment()
    {
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Finalize();
    }
} environment;

void throw_error(MPI_Comm *, int *, ...)
{
    throw std::runtime_error("MPI");
}

// Lies deeper in the stack than the call that threw.
__attribute__((noinline)) int sum_of_ones()
{
    volatile int ballast[256] = {1};
    int sum = ballast[0];
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return sum;
}

} // namespace

int main()
{
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(throw_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Errhandler_free(&handler);
    int caught = 0, total = 0;
    for (int step = 0; step < 3; step++) {
        try {
            MPI_Send(&step, 1, MPI_INT, 1000, 0, MPI_COMM_WORLD);
        } catch (const std::runtime_error &) {
            caught++;
        }
        total += sum_of_ones();
    }
    std::printf("caught %d, total %d\n", caught, total);
}
