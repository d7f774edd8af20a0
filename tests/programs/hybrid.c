/* An ordinary MPI+OpenMP program with a known imbalance, for timing.
 *
 * Usage: hybrid late|turns|even|paired REGIONS STEPS [MICROSECONDS]
 * A step is so many parallel loops and one MPI_Allreduce. A rank has one unit of work in a step, of
 * about that many microseconds, or three if it is late: rank 0, one drawn at random, or nobody.
 * Prints the seconds that the steps took, a checksum that no schedule changes, and the seconds of
 * the median step, which other processes on the machine disturb less.
 *
 * "paired" is "even" with half the team in every second step. In place of the median step it prints
 * the median of a half team's step over a whole one's, which no drift between runs can blur.
 */
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <mpi.h>
#include <omp.h>

#define WARM_UP_STEPS 3
#define MOST_STEPS 10000
#define ITEMS 240
#define ROUNDS_PER_US 700

static uint64_t churn(uint64_t value, long rounds)
{
    while (rounds-- > 0)
        value = (value ^ value >> 29) * UINT64_C(0xbf58476d1ce4e5b9) + 1;
    return value;
}

static uint64_t compute(long regions, long rounds)
{
    uint64_t sum = 0;

    for (long region = 0; region < regions; region++) {
#pragma omp parallel for reduction(+ : sum)
        for (int item = 0; item < ITEMS; item++)
            sum += churn(item + region, rounds / regions / ITEMS);
    }
    return sum;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
    int rank, ranks, provided;

    if (argc < 4) {
        fputs("usage: hybrid late|turns|even|paired REGIONS STEPS [MICROSECONDS]\n", stderr);
        return 2;
    }
    long regions = strtol(argv[2], NULL, 10);
    long steps = MIN(strtol(argv[3], NULL, 10), MOST_STEPS);
    long unit = (argc > 4 ? strtol(argv[4], NULL, 10) : 12000) * ROUNDS_PER_US;
    bool paired = strcmp(argv[1], "paired") == 0;
    bool even = paired || strcmp(argv[1], "even") == 0;
    uint64_t checksum = 0;
    double total_s = 0;
    static double step_s[MOST_STEPS];

    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    int team = paired ? omp_get_max_threads() : 0;
    for (long step = -WARM_UP_STEPS; step < steps; step++) {
        int late = strcmp(argv[1], "turns") == 0 ? (int)((churn(step, 3) >> 40) % ranks) : 0;
        int units = rank == late && !even ? 3 : 1;
        double start = MPI_Wtime();

        if (paired)
            omp_set_num_threads(step % 2 ? MAX(team / 2, 1) : team);
        checksum += compute(regions, units * unit);
        MPI_Allreduce(MPI_IN_PLACE, &checksum, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
        if (step >= 0) {
            step_s[step] = MPI_Wtime() - start;
            total_s += step_s[step];
        }
    }
    if (paired) {
        steps /= 2;
        for (long pair = 0; pair < steps; pair++)
            step_s[pair] = step_s[2 * pair + 1] / step_s[2 * pair];
    }
    qsort(step_s, steps, sizeof *step_s, ascending);
    if (rank == 0)
        printf("%.6f %016" PRIx64 " %.6f\n", total_s, checksum, step_s[steps / 2]);
    MPI_Finalize();
    return 0;
}
