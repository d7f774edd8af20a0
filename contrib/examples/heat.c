/* A memory-bound example: heat spreading along a rod that is cut among the ranks.
 * Usage: heat [STEPS] */
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include <mpi.h>

enum {
    CELLS = 4 << 20 /* for each rank: far more than its share of the cache */
};

/* The rod is a ring, so no heat leaves it. */
static void swap_ends(double *rod, int rank, int ranks)
{
    int left = (rank + ranks - 1) % ranks;
    int right = (rank + 1) % ranks;
    MPI_Sendrecv(&rod[1], 1, MPI_DOUBLE, left, 0, &rod[CELLS + 1], 1, MPI_DOUBLE, right, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(&rod[CELLS], 1, MPI_DOUBLE, right, 1, &rod[0], 1, MPI_DOUBLE, left, 1,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void diffuse(const double *rod, double *next)
{
    for (int i = 1; i <= CELLS; i++)
        next[i] = 0.25 * rod[i - 1] + 0.5 * rod[i] + 0.25 * rod[i + 1];
}

static double total_heat(const double *rod)
{
    double own = 0, total;
    for (int i = 1; i <= CELLS; i++)
        own += rod[i];
    MPI_Allreduce(&own, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return total;
}

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    long steps = argc > 1 ? strtol(argv[1], NULL, 10) : 600;

    static double rods[2][CELLS + 2];
    for (int i = 1; i <= CELLS; i++)
        rods[0][i] = i % 1000;
    double before = total_heat(rods[0]);
    int current = 0;
    for (long step = 0; step < steps; step++, current = !current) {
        swap_ends(rods[current], rank, ranks);
        diffuse(rods[current], rods[!current]);
    }
    int conserved = fabs(total_heat(rods[current]) / before - 1) < 1e-9;

    printf("heat: rank %d ran on CPU %d\n", rank, sched_getcpu());
    if (rank == 0)
        printf("heat: %s after %ld steps\n", conserved ? "conserved" : "NOT conserved", steps);
    MPI_Finalize();
    return conserved ? EXIT_SUCCESS : EXIT_FAILURE;
}
