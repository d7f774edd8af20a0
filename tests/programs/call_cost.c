/* Usage: call_cost allreduce|long_allreduce|halo CALLS [ROUNDS]
 *
 * Makes small calls as fast as it can. With ROUNDS it makes that many batches of them, in turns
 * through whatever is preloaded and straight into the MPI library. It then prints two medians, in
 * nanoseconds: of a bare step, and of what the preload added to one.
 */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/util/array.h"
#include "model/slack/batch_size.h"

struct entries {
    __typeof__(MPI_Allreduce) *allreduce;
    __typeof__(MPI_Irecv) *irecv;
    __typeof__(MPI_Send) *send;
    __typeof__(MPI_Wait) *wait;
};

static int rank, size;
static MPI_Op slow_sum;

static void allreduces(const struct entries *mpi, long calls)
{
    double mine = 1, sum;
    for (long i = 0; i < calls; i++)
        mpi->allreduce(&mine, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

/* Stands for the network of a large job. */
/* NOLINTNEXTLINE(readability-non-const-parameter): MPI_User_function */
static void add_slowly(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)count, (void)type;
    for (double until_s = PMPI_Wtime() + (2.2 + rank / 20.0) * 1e-6; PMPI_Wtime() < until_s;)
        continue;
    *(double *)inout += *(double *)in;
}

__attribute__((noinline)) static void long_batch(const struct entries *mpi, long calls)
{
    double mine = 1, sum;
    for (long i = 0; i < calls; i++)
        mpi->allreduce(&mine, &sum, 1, MPI_DOUBLE, slow_sum, MPI_COMM_WORLD);
}

/* Each part is as long as Weft's largest batch, so the ranks compare their times once in it. */
static void long_allreduces(const struct entries *mpi, long calls)
{
    for (; calls > 0; calls -= BATCH_SIZE_LIMIT)
        long_batch(mpi, MIN(calls, BATCH_SIZE_LIMIT));
}

static void halos(const struct entries *mpi, long calls)
{
    double mine = 1, theirs;
    MPI_Request request;
    for (long i = 0; i < calls; i++) {
        mpi->irecv(&theirs, 1, MPI_DOUBLE, (rank + size - 1) % size, 0, MPI_COMM_WORLD, &request);
        mpi->send(&mine, 1, MPI_DOUBLE, (rank + 1) % size, 0, MPI_COMM_WORLD);
        mpi->wait(&request, MPI_STATUS_IGNORE);
    }
}

typedef void batch(const struct entries *mpi, long calls);

static double step_ns(batch *run, const struct entries *mpi, long calls)
{
    double start_s = PMPI_Wtime();
    run(mpi, calls);
    return (PMPI_Wtime() - start_s) * 1e9 / (double)calls;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, ascending);
    return values[count / 2];
}

static struct entries bare_entries(void)
{
    Dl_info info;
    dladdr(dlsym(RTLD_DEFAULT, "PMPI_Wtick"), &info);
    void *library = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    return (struct entries){dlsym(library, "PMPI_Allreduce"), dlsym(library, "PMPI_Irecv"),
                            dlsym(library, "PMPI_Send"), dlsym(library, "PMPI_Wait")};
}

static void compare(batch *run, const struct entries *preloaded, long calls, size_t rounds)
{
    struct entries bare = bare_entries();
    double *bare_ns = calloc(rounds, sizeof *bare_ns), *added_ns = calloc(rounds, sizeof *added_ns);
    for (size_t i = 0; i < rounds; i++) {
        bare_ns[i] = step_ns(run, &bare, calls);
        added_ns[i] = step_ns(run, preloaded, calls) - bare_ns[i];
    }
    if (rank == 0)
        printf("cost %.1f %.1f\n", median(bare_ns, rounds), median(added_ns, rounds));
    free(bare_ns);
    free(added_ns);
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fputs("usage: call_cost allreduce|long_allreduce|halo CALLS [ROUNDS]\n", stderr);
        return 2;
    }
    batch *run = strcmp(argv[1], "halo") == 0        ? halos
                 : strcmp(argv[1], "allreduce") == 0 ? allreduces
                                                     : long_allreduces;
    long calls = strtol(argv[2], NULL, 10);
    const struct entries preloaded = {MPI_Allreduce, MPI_Irecv, MPI_Send, MPI_Wait};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Op_create(add_slowly, 1, &slow_sum);
    if (argc > 3)
        compare(run, &preloaded, calls, strtoul(argv[3], NULL, 10));
    else
        run(&preloaded, calls);
    MPI_Finalize();
    return 0;
}
