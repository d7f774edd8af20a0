#include "contrib/varbench/gaps.h"

#include <stdio.h>
#include <stdlib.h>

/* A core is noisy if it loses this much more of its time than the typical one. */
#define NOISY_EXCESS 0.01

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void print_all(const struct gaps_seen *all, double *shares, const struct location *locations,
                      int ranks)
{
    for (int rank = 0; rank < ranks; rank++)
        shares[rank] = all[rank].lost_s / all[rank].watched_s;
    qsort(shares, (size_t)ranks, sizeof *shares, ascending);
    double typical = shares[(ranks - 1) / 2];
    for (int rank = 0; rank < ranks; rank++) {
        double share = all[rank].lost_s / all[rank].watched_s;
        fprintf(stderr, "weft-varbench: %s CPU %d: lost %.2f%%, longest gap %.0f us",
                locations[rank].host, locations[rank].cpu, 100 * share, 1e6 * all[rank].longest_s);
        if (share > typical + NOISY_EXCESS)
            fprintf(stderr, "; noisy, %.1f%% above the typical core", 100 * (share - typical));
        fputc('\n', stderr);
    }
}

void gaps_print(struct gaps_seen own, const struct location *locations)
{
    int rank, ranks;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    struct gaps_seen *all = rank == 0 ? calloc((size_t)ranks, sizeof *all) : NULL;
    double *shares = rank == 0 ? calloc((size_t)ranks, sizeof *shares) : NULL;
    if (rank == 0 && (!all || !shares)) {
        fputs("weft-varbench: out of memory\n", stderr);
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
    MPI_Gather(&own, sizeof own, MPI_BYTE, all, sizeof own, MPI_BYTE, 0, MPI_COMM_WORLD);
    if (all && shares)
        print_all(all, shares, locations, ranks);
    free(shares);
    free(all);
}
