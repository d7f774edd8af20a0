/* weft-varbench: all ranks do the same work in lockstep, so any difference in time comes from
 * the machine. The kernels and the method are Kocoloski's (University of Pittsburgh, 2017,
 * chapter 3). */
#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "common/util/array.h"
#include "common/util/clock.h"
#include "common/util/parse.h"
#include "contrib/varbench/arena.h"
#include "contrib/varbench/gaps.h"
#include "contrib/varbench/output.h"

enum {
    STATUS_USAGE = 2
};

struct bench {
    struct options options;
    int rank, ranks;
    MPI_Comm node;
    struct location location;
    struct arena arena;
    struct output output;
    struct errmsg err;
};

/* Whether a step succeeded on every rank. If not, the first that failed says why. */
static bool all_succeeded(const struct bench *bench, int status)
{
    int first_failed = status < 0 ? bench->rank : bench->ranks;
    MPI_Allreduce(MPI_IN_PLACE, &first_failed, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    if (first_failed == bench->rank)
        fprintf(stderr, "weft-varbench: %s\n", bench->err.text);
    return status >= 0 && first_failed == bench->ranks;
}

/* MPICH starts each task as a world of its own when srun offers no interface that it knows. */
static int check_launch(struct bench *bench)
{
    const char *text = getenv("SLURM_STEP_NUM_TASKS");
    long tasks;
    if (bench->ranks > 1 || getenv("OMPI_COMM_WORLD_SIZE") || getenv("MPI_LOCALNRANKS") || !text ||
        parse_long(text, 2, INT_MAX, &tasks, NULL) < 0)
        return 0;
    return error_set(&bench->err,
                     "srun's %ld tasks did not find each other; give srun --mpi=pmix for Open MPI, "
                     "or --mpi=pmi2 for MPICH",
                     tasks);
}

/* Returns this rank's seconds. */
static double iterate(struct bench *bench, long passes, clockid_t clock, double *work)
{
    struct workspace *space = &bench->arena.space;
    *work = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    double start_s = seconds_of(clock_read_ns(clock));
    for (long pass = 0; pass < passes; pass++, space->passes++)
        *work += bench->options.kernel->run(space);
    return fmax(seconds_of(clock_read_ns(clock)) - start_s, 1e-9);
}

/* The first pass only warms the caches. The count is based on the fastest rank's CPU time. With
 * wall time, a disturbing process would shorten the iterations until they fit between its time
 * slices. */
static long choose_passes(struct bench *bench)
{
    double work, wanted_s = bench->options.iteration_s;
    iterate(bench, 1, CLOCK_MONOTONIC, &work);
    if (bench->options.passes > 0)
        return bench->options.passes;
    for (long passes = 1;; passes *= 4) {
        double seconds = iterate(bench, passes, CLOCK_THREAD_CPUTIME_ID, &work);
        MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MIN, MPI_COMM_WORLD);
        if (seconds >= fmin(wanted_s / 4, 0.05))
            return MAX(lround((double)passes * wanted_s / seconds), 1);
    }
}

static void print_settings(const struct bench *bench, long passes)
{
    int sharing = 0;
    for (int rank = 0; rank < bench->ranks; rank++)
        sharing += bench->output.locations[rank].shares_cpu;
    if (sharing > 0)
        fprintf(stderr, "weft-varbench: %d ranks share CPUs, and so disturb each other\n", sharing);
    if (bench->options.quiet)
        return;
    const struct kernel *kernel = bench->options.kernel;
    fprintf(stderr, "weft-varbench: %s on %d rank%s, %s %s, %ld iteration%s of %ld pass%s\n",
            kernel->name, bench->ranks, PLURAL(bench->ranks),
            size_text((double)bench->arena.space.bytes).text,
            kernel->shares_memory ? "shared" : "each", bench->options.iterations,
            PLURAL(bench->options.iterations), passes, passes == 1 ? "" : "es");
}

static bool measure(struct bench *bench)
{
    struct output *output = &bench->output;
    bool writes_output = bench->rank == 0;
    MPI_Gather(&bench->location, sizeof bench->location, MPI_BYTE, output->locations,
               sizeof bench->location, MPI_BYTE, 0, MPI_COMM_WORLD);
    if (bench->options.kernel->prepare)
        bench->options.kernel->prepare(&bench->arena.space);
    long passes = choose_passes(bench);
    if (writes_output)
        print_settings(bench, passes);
    const struct kernel *kernel = bench->options.kernel;
    if (kernel->take_gaps)
        kernel->take_gaps(&bench->arena.space);
    for (long i = 0; i < bench->options.iterations; i++) {
        double work, seconds = iterate(bench, passes, CLOCK_MONOTONIC, &work);
        MPI_Gather(&seconds, 1, MPI_DOUBLE, output->seconds, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
        if (!all_succeeded(bench, writes_output ? output_add(output, work, &bench->err) : 0))
            return false;
    }
    if (kernel->take_gaps)
        gaps_print(kernel->take_gaps(&bench->arena.space), output->locations);
    return true;
}

static int check_result(struct bench *bench)
{
    if (bench->options.kernel->check(&bench->arena.space))
        return 0;
    return error_set(&bench->err, "%s gave a wrong result on CPU %d of %s (rank %d)",
                     bench->options.kernel->name, bench->location.cpu, bench->location.host,
                     bench->rank);
}

static int open_output(struct bench *bench)
{
    if (bench->rank > 0)
        return 0;
    return output_open(&bench->output, &bench->options, bench->ranks, &bench->err);
}

static bool run(struct bench *bench)
{
    struct arena *arena = &bench->arena;
    const struct options *options = &bench->options;
    struct errmsg *err = &bench->err;
    bool succeeded =
        all_succeeded(bench, check_launch(bench)) &&
        all_succeeded(bench, location_pin(&bench->location, bench->node, err)) &&
        all_succeeded(bench, arena_plan(arena, options, &bench->location, bench->node, err)) &&
        all_succeeded(bench, arena_allocate(arena, options->kernel, bench->node, err)) &&
        all_succeeded(bench, open_output(bench)) && measure(bench) &&
        all_succeeded(bench, check_result(bench));
    arena_free(arena);
    int closed = output_close(&bench->output, err);
    if (!succeeded || !all_succeeded(bench, closed))
        return false;
    if (bench->rank == 0 && !options->quiet)
        fputs("weft-varbench: every rank's result is correct\n", stderr);
    return true;
}

int main(int argc, char **argv)
{
    struct bench bench = {.arena.window = MPI_WIN_NULL};
    int parsed = options_parse(&bench.options, argc, argv, &bench.err);
    if (parsed == 0 && bench.options.help) {
        options_print_help();
        return EXIT_SUCCESS;
    }
    if (parsed < 0) {
        struct errmsg cause = bench.err;
        error_format(&bench.err, "%s; see 'weft-varbench --help'", cause.text);
    }

    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &bench.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &bench.ranks);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &bench.node);
    int status = STATUS_USAGE;
    if (all_succeeded(&bench, parsed))
        status = run(&bench) ? EXIT_SUCCESS : EXIT_FAILURE;
    MPI_Comm_free(&bench.node);
    MPI_Finalize();
    return status;
}
