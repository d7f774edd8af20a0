/* weft_map() against a plain loop.
 *
 * Usage: map generated ROUNDS | bad | costly | time late|even|tiny STEPS
 * "generated" draws counts, sizes, costs and communicators. "bad" makes one rank's arguments
 * invalid at a time. "costly" has items that take less time than moving them. "time" prints the
 * seconds of all steps and of the median one, for items of 0.3 ms, or of nothing.
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include <mpi.h>
#include <weft.h>

#define MOST_STEPS 1000
#define ROUNDS_PER_US 700

static int rank, ranks;

struct shape {
    size_t in_size, out_size;
    long rounds;
};

static uint64_t churn(uint64_t value, long rounds)
{
    while (rounds-- > 0)
        value = (value ^ value >> 29) * UINT64_C(0xbf58476d1ce4e5b9) + 1;
    return value;
}

/* The result also depends on how the item is aligned. */
static void item(const void *in, void *out, const void *shared)
{
    const struct shape *shape = shared;
    uint64_t value = (uintptr_t)in % 64;
    for (size_t i = 0; i < shape->in_size; i++)
        value = value * 131 + ((const unsigned char *)in)[i];
    value = churn(value, shape->rounds);
    for (size_t i = 0; i < shape->out_size; i++)
        ((unsigned char *)out)[i] = (unsigned char)((value = churn(value, 1)) >> 32);
}

static void first_byte(const void *in, void *out, const void *shared)
{
    (void)shared;
    *(char *)out = *(const char *)in;
}

static void require(bool holds, const char *what, long round)
{
    if (holds)
        return;
    fprintf(stderr, "rank %d, round %ld: not %s\n", rank, round, what);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

static void compare_with_loop(MPI_Comm comm, struct shape shape, size_t count, long round)
{
    size_t out_bytes = count * shape.out_size;
    char *in = malloc(count * shape.in_size + 1), *out = calloc(2, out_bytes + 1);
    require(in && out, "allocated", round);
    for (size_t i = 0; i < count * shape.in_size; i++)
        in[i] = (char)(churn(i + 1000 * (size_t)rank + (size_t)round, 2) >> 40);
    require(weft_map(comm, item, (int64_t)count, in, shape.in_size, out, shape.out_size, &shape) ==
                0,
            "a success", round);
    for (size_t i = 0; i < count; i++)
        item(in + i * shape.in_size, out + out_bytes + i * shape.out_size, &shape);
    require(memcmp(out, out + out_bytes, out_bytes) == 0, "the loop's result", round);
    free(in);
    free(out);
}

static void generated(long rounds)
{
    static const size_t sizes[] = {0, 1, 8, 24, 1001, 70000};
    for (long round = 0; round < rounds; round++) {
        unsigned short all[3] = {(unsigned short)churn(round, 3), 1, 2};
        unsigned short own[3] = {all[0], (unsigned short)churn(rank + round, 3), 3};
        struct shape shape = {sizes[nrand48(all) % 6], sizes[nrand48(all) % 6],
                              nrand48(all) % 3 * 100 * ROUNDS_PER_US};
        size_t count =
            nrand48(all) % ranks == rank ? 60 : (size_t)(nrand48(own) % 2 * (nrand48(own) % 8));
        if (round == 1) {
            shape = (struct shape){9 << 20, 3 << 20, 0};
            count = rank == ranks - 1 ? 5 : 0;
        }
        MPI_Comm comm = MPI_COMM_WORLD;
        if (round % 8 == 7)
            MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &comm);
        compare_with_loop(comm, shape, count, round);
        if (comm != MPI_COMM_WORLD)
            MPI_Comm_free(&comm);
    }
}

static void bad(void)
{
    static char in[4096], out[4096];
    struct shape shape = {8, 8, 200L * ROUNDS_PER_US};
    for (int kind = 0; kind < 6; kind++) {
        bool odd = rank == kind % ranks;
        int64_t count = odd && kind == 0 ? -1 : odd && kind == 1 ? INT64_MAX : odd ? 1 : 30;
        require(weft_map(MPI_COMM_WORLD, odd && kind == 2 ? NULL : item, count,
                         odd && kind == 3 ? NULL : in, odd && kind == 4 ? 16 : 8, out,
                         odd && kind == 5 ? 16 : 8, &shape) == -1,
                "refused", kind);
        compare_with_loop(MPI_COMM_WORLD, shape, 10 * (size_t)rank, kind);
    }
    require(weft_map(MPI_COMM_NULL, item, 0, in, 8, out, 8, &shape) == -1, "refused", 6);
    if (getenv("WEFT_SLACK"))
        return;
    struct rlimit before;
    getrlimit(RLIMIT_DATA, &before);
    if (rank == 0)
        setrlimit(RLIMIT_DATA, &(struct rlimit){1 << 30, before.rlim_max});
    require(weft_map(MPI_COMM_WORLD, item, 0, in, INT32_MAX, out, 8, &shape) == -1, "refused", 7);
    setrlimit(RLIMIT_DATA, &before);
    compare_with_loop(MPI_COMM_WORLD, shape, 10 * (size_t)rank, 7);
}

static void costly(void)
{
    const size_t size = 1 << 18, count = rank == 0 ? 1000 : 0;
    char *in = calloc(count + 1, size), out[1000];
    require(in, "allocated", 0);
    for (int round = 0; round < 10; round++)
        require(weft_map(MPI_COMM_WORLD, first_byte, (int64_t)count, in, size, out, 1, NULL) == 0,
                "a success", round);
    free(in);
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void time_steps(const char *kind, long steps)
{
    static char in[1000000], out[sizeof in];
    static double step_s[MOST_STEPS];
    struct shape shape = {256, 256, 300L * ROUNDS_PER_US};
    bool tiny = strcmp(kind, "tiny") == 0;
    double total_s = 0;
    for (long step = -1; step < steps; step++) {
        bool late = strcmp(kind, "late") == 0 && (int)((churn(step, 3) >> 40) % ranks) == rank;
        double start = MPI_Wtime();
        int status =
            tiny ? weft_map(MPI_COMM_WORLD, first_byte, sizeof in, in, 1, out, 1, NULL)
                 : weft_map(MPI_COMM_WORLD, item, late ? 120 : 40, in, 256, out, 256, &shape);
        require(status == 0, "a success", step);
        if (step >= 0)
            total_s += step_s[step] = MPI_Wtime() - start;
    }
    qsort(step_s, steps, sizeof *step_s, ascending);
    if (rank == 0)
        printf("%.6f %.6f\n", total_s, step_s[steps / 2]);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    long number = strtol(argv[argc - 1], NULL, 10);
    require(argc > 1 && number <= MOST_STEPS, "valid arguments", 0);
    if (strcmp(argv[1], "generated") == 0)
        generated(number);
    else if (strcmp(argv[1], "bad") == 0)
        bad();
    else if (strcmp(argv[1], "costly") == 0)
        costly();
    else if (argc == 4)
        time_steps(argv[2], number);
    MPI_Finalize();
    return 0;
}
