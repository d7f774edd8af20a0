/* A solver that follows its ranks' speeds with weft.h, and checks its own answer.
 *
 * It integrates the heat equation on a square with cold edges, by explicit steps, each rank holding
 * a band of rows. It starts from an eigenvector of the scheme, so the exact discrete solution is
 * known, and a row that was lost or misplaced in a move would show.
 *
 *     mpicc solver.c $(pkg-config --cflags --libs weft) -lm -o solver
 *     mpirun ./solver [--size N] [--steps N] [--sweeps N] [--lopsided] [--fixed]
 */
#include <getopt.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <mpi.h>
#include <weft.h>

#define DIFFUSION 0.2
#define TOLERANCE 1e-9

struct settings {
    int size;      /* rows, and columns */
    int steps;     /* after each, the rows may move */
    int sweeps;    /* in a step */
    bool lopsided; /* start with all the rows on rank 0 that can be */
    bool fixed;    /* ignore the advice, for comparison */
};

/* Rank r holds the rows from first[r] to below first[r + 1]. Around them lies a halo, as deep as a
 * step has sweeps, so that the ranks meet only once in a step. */
struct grid {
    int size, halo;
    int rank, ranks;
    int *first;
    double *now, *next;
    MPI_Datatype row;
};

static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);

    if (!memory) {
        fputs("solver: out of memory\n", stderr);
        MPI_Abort(MPI_COMM_WORLD, 1);
        exit(1);
    }
    return memory;
}

static int own_rows(const struct grid *grid)
{
    return grid->first[grid->rank + 1] - grid->first[grid->rank];
}

/* `row` counts from the rank's first; the cold edges are columns 0 and size + 1. */
static double *row_of(const struct grid *grid, double *values, int row)
{
    return values + (size_t)(row + grid->halo) * (grid->size + 2);
}

static double *allocate_band(const struct grid *grid)
{
    return allocate((size_t)(own_rows(grid) + 2 * grid->halo) * (grid->size + 2), sizeof(double));
}

static double exact(const struct grid *grid, int row, int column, double sweeps)
{
    double angle = M_PI / (grid->size + 1);
    double decay = 1 - 2 * DIFFUSION * (2 - cos(3 * angle) - cos(angle));

    return pow(decay, sweeps) * sin(3 * angle * (row + 1)) * sin(angle * column);
}

/* Turns shares into bands, none thinner than the halo that it must supply. */
static int *partition(const struct grid *grid, double share)
{
    double *shares = allocate(grid->ranks, sizeof(double));
    int *first = allocate(grid->ranks + 1, sizeof(int));
    double sum = 0;

    MPI_Allgather(&share, 1, MPI_DOUBLE, shares, 1, MPI_DOUBLE, MPI_COMM_WORLD);
    for (int rank = 1; rank < grid->ranks; rank++) {
        sum += shares[rank - 1];

        int wanted = (int)lround(sum * grid->size);
        first[rank] = MIN(MAX(wanted, first[rank - 1] + grid->halo),
                          grid->size - (grid->ranks - rank) * grid->halo);
    }
    first[grid->ranks] = grid->size;
    free(shares);
    return first;
}

static void grid_create(struct grid *grid, const struct settings *settings)
{
    grid->size = settings->size;
    grid->halo = settings->sweeps;
    grid->first = partition(grid, settings->lopsided ? grid->rank == 0 : 1.0 / grid->ranks);
    grid->now = allocate_band(grid);
    grid->next = allocate_band(grid);
    for (int row = 0; row < own_rows(grid); row++) {
        for (int column = 1; column <= grid->size; column++)
            row_of(grid, grid->now, row)[column] =
                exact(grid, grid->first[grid->rank] + row, column, 0);
    }
    MPI_Type_contiguous(grid->size + 2, MPI_DOUBLE, &grid->row);
    MPI_Type_commit(&grid->row);
}

static void grid_destroy(struct grid *grid)
{
    MPI_Type_free(&grid->row);
    free(grid->first);
    free(grid->now);
    free(grid->next);
}

static void exchange_halos(struct grid *grid)
{
    int above = grid->rank > 0 ? grid->rank - 1 : MPI_PROC_NULL;
    int below = grid->rank < grid->ranks - 1 ? grid->rank + 1 : MPI_PROC_NULL;
    int rows = own_rows(grid);

    MPI_Sendrecv(row_of(grid, grid->now, 0), grid->halo, grid->row, above, 0,
                 row_of(grid, grid->now, rows), grid->halo, grid->row, below, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Sendrecv(row_of(grid, grid->now, rows - grid->halo), grid->halo, grid->row, below, 0,
                 row_of(grid, grid->now, -grid->halo), grid->halo, grid->row, above, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* Updates the rank's own rows, and `margin` rows of the halo on each side that has a neighbour. */
static void sweep(struct grid *grid, int margin)
{
    int start = grid->rank > 0 ? -margin : 0;
    int end = own_rows(grid) + (grid->rank < grid->ranks - 1 ? margin : 0);
    double *before = grid->now;

    for (int row = start; row < end; row++) {
        const double *up = row_of(grid, before, row - 1);
        const double *here = row_of(grid, before, row);
        const double *down = row_of(grid, before, row + 1);
        double *out = row_of(grid, grid->next, row);

        for (int i = 1; i <= grid->size; i++)
            out[i] =
                here[i] + DIFFUSION * (up[i] + down[i] + here[i - 1] + here[i + 1] - 4 * here[i]);
    }
    grid->now = grid->next;
    grid->next = before;
}

/* For each rank, the rows of its band in `theirs` that lie in this rank's band in `ours`: first
 * all the counts, then all the offsets. */
static int *overlaps(const struct grid *grid, const int *ours, const int *theirs)
{
    int *counts = allocate(2 * (size_t)grid->ranks, sizeof(int));

    for (int rank = 0; rank < grid->ranks; rank++) {
        int start = MAX(ours[grid->rank], theirs[rank]);
        int end = MIN(ours[grid->rank + 1], theirs[rank + 1]);

        if (end > start) {
            counts[rank] = end - start;
            counts[grid->ranks + rank] = start - ours[grid->rank];
        }
    }
    return counts;
}

static void move_rows(struct grid *grid, double share)
{
    int *old_first = grid->first;
    double *old_values = grid->now;

    grid->first = partition(grid, share);
    free(grid->next);
    grid->now = allocate_band(grid);
    grid->next = allocate_band(grid);

    int *out = overlaps(grid, old_first, grid->first);
    int *in = overlaps(grid, grid->first, old_first);
    MPI_Alltoallv(row_of(grid, old_values, 0), out, out + grid->ranks, grid->row,
                  row_of(grid, grid->now, 0), in, in + grid->ranks, grid->row, MPI_COMM_WORLD);
    free(in);
    free(out);
    free(old_values);
    free(old_first);
}

static double largest_error(struct grid *grid, double sweeps)
{
    double largest = 0;

    for (int row = 0; row < own_rows(grid); row++) {
        for (int column = 1; column <= grid->size; column++) {
            double error = fabs(row_of(grid, grid->now, row)[column] -
                                exact(grid, grid->first[grid->rank] + row, column, sweeps));
            largest = isnan(error) ? INFINITY : fmax(largest, error);
        }
    }
    MPI_Allreduce(MPI_IN_PLACE, &largest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return largest;
}

static void solve(struct grid *grid, const struct settings *settings)
{
    struct weft_balancer *balancer = weft_balancer_create(MPI_COMM_WORLD);

    if (!balancer)
        MPI_Abort(MPI_COMM_WORLD, 1);
    for (int step = 1; step <= settings->steps; step++) {
        double start = MPI_Wtime();
        double share;
        int rows = own_rows(grid);

        weft_region_begin("sweeps");
        for (int margin = settings->sweeps - 1; margin >= 0; margin--)
            sweep(grid, margin);
        weft_region_end("sweeps");
        double sweeps_s = MPI_Wtime() - start, speed = rows / sweeps_s;

        weft_region_begin("exchange");
        exchange_halos(grid);
        bool move = weft_rebalance(balancer, rows, &share) == WEFT_MOVE && !settings->fixed;
        weft_region_end("exchange");

        if (move) {
            weft_region_begin("move");
            move_rows(grid, share);
            exchange_halos(grid);
            weft_region_end("move");
            weft_balancer_restart(balancer);
        }
        weft_progress(step, settings->steps);

        /* The best is what the ranks' speeds in this step would give if nobody had to wait. */
        MPI_Allreduce(MPI_IN_PLACE, &speed, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        if (grid->rank == 0)
            printf("step %d: %.6f s, at best %.6f s; rank 0 had %d rows for %.6f s%s\n", step,
                   MPI_Wtime() - start, grid->size / speed, rows, sweeps_s, move ? "; moved" : "");
    }
    weft_balancer_destroy(balancer);
}

static bool read_count(const char *text, int *count)
{
    char *end;
    long value = strtol(text, &end, 10);

    *count = (int)value;
    return *end == '\0' && value >= 1 && value <= 1000000;
}

static bool read_settings(int argc, char **argv, struct settings *settings)
{
    static const struct option options[] = {
        {"size", required_argument, NULL, 'n'},   {"steps", required_argument, NULL, 's'},
        {"sweeps", required_argument, NULL, 'w'}, {"lopsided", no_argument, NULL, 'l'},
        {"fixed", no_argument, NULL, 'f'},        {0}};
    bool good = true;

    opterr = 0;
    for (int key; good && (key = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (key == 'l')
            settings->lopsided = true;
        else if (key == 'f')
            settings->fixed = true;
        else
            good = (key == 'n' && read_count(optarg, &settings->size)) ||
                   (key == 's' && read_count(optarg, &settings->steps)) ||
                   (key == 'w' && read_count(optarg, &settings->sweeps));
    }
    return good && optind == argc;
}

int main(int argc, char **argv)
{
    struct settings settings = {.size = 3000, .steps = 30, .sweeps = 20};
    struct grid grid = {0};

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &grid.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &grid.ranks);
    if (!read_settings(argc, argv, &settings) || settings.size / grid.ranks < settings.sweeps) {
        if (grid.rank == 0)
            fputs("usage: solver [--size N] [--steps N] [--sweeps N] [--lopsided] [--fixed]\n"
                  "Each N is from 1 to 1000000, and the size at least sweeps times ranks.\n",
                  stderr);
        MPI_Finalize();
        return 2;
    }

    grid_create(&grid, &settings);
    exchange_halos(&grid);
    solve(&grid, &settings);

    double error = largest_error(&grid, (double)settings.steps * settings.sweeps);
    if (grid.rank == 0)
        printf("largest error %.3e: the answer is %s\n", error,
               error < TOLERANCE ? "right" : "WRONG");
    grid_destroy(&grid);
    MPI_Finalize();
    return error < TOLERANCE ? 0 : 1;
}
