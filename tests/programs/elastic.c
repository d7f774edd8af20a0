/* Rank 0 has three times the work of rank 1, and prints the largest team of each kind of region.
 *
 * Usage: elastic plain|sets|early
 * With -DTHREAD_DATA the program has a threadprivate variable. It fails if LLVM's or Intel's
 * runtime ends with another time for which idle threads spin.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <mpi.h>
#include <omp.h>

#define ITEMS 48
#define STEPS 25

#ifdef THREAD_DATA
int kept;
#pragma omp threadprivate(kept)
#endif

#ifndef KMP_VERSION_MAJOR
#define kmp_get_blocktime() 0
#endif

static void work(double seconds)
{
    for (double end = omp_get_wtime() + seconds; omp_get_wtime() < end;)
        continue;
}

int main(int argc, char **argv)
{
    int rank, provided, in_long = 0, in_short = 0, in_clause = 0;
    const char *kind = argv[argc - 1];
    int bound = strcmp(kind, "early") == 0 ? omp_get_max_threads() : 0;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    bound = bound ? bound : omp_get_max_threads();
    if (strcmp(kind, "sets") == 0)
        omp_set_num_threads(bound = 1);
    int blocktime_ms = kmp_get_blocktime();
    long *items_of_thread = calloc(bound, sizeof *items_of_thread), total = 0, expected = 0;

    for (int step = 0; items_of_thread && step < STEPS; step++) {
        for (int region = rank == 0 ? 6 : 2; region > 0; region--, expected += ITEMS) {
#pragma omp parallel for reduction(max : in_long)
            for (int item = 0; item < ITEMS; item++) {
                if (omp_get_thread_num() >= bound)
                    abort();
                items_of_thread[omp_get_thread_num()]++;
                in_long = omp_get_num_threads();
                work(25e-6);
            }
        }
#pragma omp parallel num_threads(1) reduction(max : in_clause)
        {
            in_clause = omp_get_num_threads();
            work(1e-3);
        }
        int team = 0;
#pragma omp parallel reduction(+ : team)
        team++;
        in_short += team > 1;
        MPI_Barrier(MPI_COMM_WORLD);
    }
    for (int thread = 0; items_of_thread && thread < bound; thread++)
        total += items_of_thread[thread];
    /* A short region that loses its CPU looks long for one run. */
    if (rank == 0)
        printf("bound %d, long %d, short %d, clause %d\n", bound, in_long,
               in_short > STEPS / 4 ? 2 : 1, in_clause);
    free(items_of_thread);
    MPI_Finalize();
    return total != expected || kmp_get_blocktime() != blocktime_ms;
}
