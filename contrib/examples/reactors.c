/* Stiff reactors with a moving hot spot, whose chemistry weft_map() shares among the ranks.
 *
 * Each cell of a ring holds Robertson's three reactions, whose rates grow steeply with the cell's
 * temperature. A hot cell takes many more implicit steps than a cold one, so the rank that holds
 * the hot spot is late, and the spot moves on. The checksum is the same with WEFT_SLACK=off.
 *
 *     mpicc -O2 reactors.c $(pkg-config --cflags --libs weft) -lm -o reactors
 *     mpirun ./reactors [CELLS_PER_RANK [STEPS]]
 */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <mpi.h>
#include <weft.h>

#define SPOT_WIDTH 0.1 /* of the ring */
#define SPOT_SPEED 0.037
#define COLD_SUBSTEPS 200

struct mixture {
    double a, b, c;
};

struct cell {
    struct mixture mixture;
    double heat; /* from 0 to 1 */
};

struct rates {
    double slow, middle, fast, seconds;
};

/* A linearly implicit Euler step for a and b. The three always add up to 1. */
static struct mixture advance(struct mixture m, const struct rates *k, double h)
{
    double fa = -k->slow * m.a + k->middle * m.b * m.c, fb = -fa - k->fast * m.b * m.b;
    double aa = -k->slow - k->middle * m.b, ab = k->middle * (m.c - m.b);
    double ba = -aa, bb = -ab - 2 * k->fast * m.b;
    double determinant = (1 - h * aa) * (1 - h * bb) - h * h * ab * ba;

    m.a += h * (fa * (1 - h * bb) + h * ab * fb) / determinant;
    m.b += h * (fb * (1 - h * aa) + h * ba * fa) / determinant;
    m.c = 1 - m.a - m.b;
    return m;
}

static void react(const void *in, void *out, const void *shared)
{
    const struct cell *cell = in;
    const struct rates *rates = shared;
    long substeps = lround(COLD_SUBSTEPS * exp(4 * cell->heat));
    struct mixture mixture = cell->mixture;

    for (long i = 0; i < substeps; i++)
        mixture = advance(mixture, rates, rates->seconds / COLD_SUBSTEPS);
    *(struct mixture *)out = mixture;
}

static long count_argument(int argc, char **argv, int index, long otherwise)
{
    char *end = "";
    long count = index < argc ? strtol(argv[index], &end, 10) : otherwise;

    return *end == '\0' && count <= 100000000 ? count : 0;
}

static int simulate(struct cell *cells, struct mixture *results, long count, long steps)
{
    const struct rates rates = {0.04, 1e4, 3e7, 0.02};
    int rank, ranks;

    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (long step = 0; step < steps; step++) {
        for (long i = 0; i < count; i++) {
            double place = (rank + (double)i / (double)count) / ranks;
            double distance = remainder(place - SPOT_SPEED * (double)step, 1) / SPOT_WIDTH;

            cells[i] = (struct cell){step ? results[i] : (struct mixture){1, 0, 0},
                                     exp(-distance * distance)};
        }
        if (weft_map(MPI_COMM_WORLD, react, count, cells, sizeof *cells, results, sizeof *results,
                     &rates) < 0)
            return -1;
    }
    return 0;
}

int main(int argc, char **argv)
{
    long count = count_argument(argc, argv, 1, 2000), steps = count_argument(argc, argv, 2, 40);
    uint64_t checksum = 0, bits;
    int rank;

    if (argc > 3 || count < 1 || steps < 1) {
        fputs("usage: reactors [CELLS_PER_RANK [STEPS]]\n", stderr);
        return 2;
    }
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    struct cell *cells = calloc(count, sizeof *cells);
    struct mixture *results = calloc(count, sizeof *results);
    double start = MPI_Wtime();

    if (!cells || !results || simulate(cells, results, count, steps) < 0) {
        fputs("reactors: out of memory\n", stderr);
        MPI_Abort(MPI_COMM_WORLD, 1);
        exit(1);
    }
    for (long i = 0; i < count; i++) {
        memcpy(&bits, &results[i].c, sizeof bits);
        checksum = 31 * checksum + bits;
    }
    MPI_Allreduce(MPI_IN_PLACE, &checksum, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%.3f s, %.6f burnt in the first cell, checksum %016" PRIx64 "\n",
               MPI_Wtime() - start, results[0].c, checksum);
    free(cells);
    free(results);
    MPI_Finalize();
    return 0;
}
