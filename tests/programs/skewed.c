/* Usage: skewed PATTERN STEPS DELAY_US [BYTES]
 *
 * In each step rank 0 is busy for DELAY_US while the others go ahead, and then all communicate as
 * PATTERN says. The ranks share a node and so a clock, which gives the truth: rank 0 prints, as a
 * JSON array, how long each rank was in MPI before the last had arrived.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static int rank, size, bytes;
static char *out, *in;
static MPI_Comm reversed;
static MPI_Win window;
static MPI_Request persistent[2];

static int left(void)
{
    return (rank + size - 1) % size;
}

static int right(void)
{
    return (rank + 1) % size;
}

static void barrier(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
}

static void allreduce(void)
{
    MPI_Allreduce(out, in, bytes / 8, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void split(void)
{
    MPI_Allreduce(out, in, bytes / 8, MPI_DOUBLE, MPI_SUM, reversed);
}

static void alltoall(void)
{
    MPI_Alltoall(out, bytes / size, MPI_BYTE, in, bytes / size, MPI_BYTE, MPI_COMM_WORLD);
}

static void bcast(void)
{
    MPI_Bcast(out, bytes, MPI_BYTE, 0, MPI_COMM_WORLD);
}

static void ssend(void)
{
    for (int peer = 1; rank == 0 && peer < size; peer++)
        MPI_Recv(in, bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank > 0)
        MPI_Ssend(out, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
}

static void sendrecv(void)
{
    MPI_Sendrecv(out, bytes, MPI_BYTE, right(), 0, in, bytes, MPI_BYTE, left(), 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
}

/* As LAMMPS does. */
static void halo(void)
{
    MPI_Request request;
    MPI_Irecv(in, bytes, MPI_BYTE, left(), 0, MPI_COMM_WORLD, &request);
    MPI_Send(out, bytes, MPI_BYTE, right(), 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* The analyser knows no completion but MPI_Wait and MPI_Waitall, and no persistent requests. */
/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker) */
static void poll(void)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Irecv(in, bytes, MPI_BYTE, left(), 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(out, bytes, MPI_BYTE, right(), 0, MPI_COMM_WORLD, &requests[1]);
    for (int done = 0; !done;)
        MPI_Testall(2, requests, &done, statuses);
}

static void start(void)
{
    MPI_Status statuses[2];
    MPI_Startall(2, persistent);
    MPI_Waitall(2, persistent, statuses);
}

static void iallreduce(void)
{
    MPI_Request request;
    MPI_Iallreduce(out, in, bytes / 8, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

static void fence(void)
{
    MPI_Put(out, bytes, MPI_BYTE, right(), 0, bytes, MPI_BYTE, window);
    MPI_Win_fence(0, window);
}

static const struct pattern {
    const char *name;
    void (*communicate)(void);
} patterns[] = {
    {"barrier", barrier},   {"allreduce", allreduce},   {"split", split}, {"alltoall", alltoall},
    {"bcast", bcast},       {"ssend", ssend},           {"halo", halo},   {"poll", poll},
    {"sendrecv", sendrecv}, {"iallreduce", iallreduce}, {"start", start}, {"fence", fence},
    {NULL, NULL},
};

static double now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void set_up(const struct pattern *pattern)
{
    if (pattern->communicate == split)
        MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    if (pattern->communicate == start) {
        MPI_Recv_init(in, bytes, MPI_BYTE, left(), 0, MPI_COMM_WORLD, &persistent[0]);
        MPI_Send_init(out, bytes, MPI_BYTE, right(), 0, MPI_COMM_WORLD, &persistent[1]);
    }
    if (pattern->communicate == fence) {
        void *base;
        MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
        MPI_Win_fence(0, window);
    }
}

/* Through MPI_Gather and MPI_Allgather, which no pattern uses. */
static void print_truth(const double *arrivals, const double *departures, int steps)
{
    double *all = calloc((size_t)size * (size_t)steps, sizeof *all), waited_s = 0;
    MPI_Allgather(arrivals, steps, MPI_DOUBLE, all, steps, MPI_DOUBLE, MPI_COMM_WORLD);
    for (int step = 0; step < steps; step++) {
        double last = 0;
        for (int peer = 0; peer < size; peer++)
            last = all[peer * steps + step] > last ? all[peer * steps + step] : last;
        waited_s += (last < departures[step] ? last : departures[step]) - arrivals[step];
    }
    MPI_Gather(&waited_s, 1, MPI_DOUBLE, all, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    for (int peer = 0; rank == 0 && peer < size; peer++)
        printf("%s%.6f%s", peer ? "," : "[", all[peer], peer == size - 1 ? "]\n" : "");
    free(all);
}

int main(int argc, char **argv)
{
    const struct pattern *pattern = patterns;
    while (argc > 3 && pattern->name && strcmp(pattern->name, argv[1]) != 0)
        pattern++;
    if (argc <= 3 || !pattern->name) {
        fputs("usage: skewed PATTERN STEPS DELAY_US [BYTES]\n", stderr);
        return 2;
    }
    int steps = (int)strtol(argv[2], NULL, 10);
    double delay_s = strtod(argv[3], NULL) / 1e6;
    bytes = argc > 4 ? (int)strtol(argv[4], NULL, 10) : 8;
    out = memset(malloc((size_t)bytes), 0, (size_t)bytes);
    in = memset(malloc((size_t)bytes), 1, (size_t)bytes);
    double *arrivals = calloc((size_t)steps, sizeof *arrivals);
    double *departures = calloc((size_t)steps, sizeof *departures);

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    set_up(pattern);
    for (int step = 0; step < steps; step++) {
        for (double until_s = now_s() + delay_s; rank == 0 && now_s() < until_s;)
            continue;
        arrivals[step] = now_s();
        pattern->communicate();
        departures[step] = now_s();
    }
    print_truth(arrivals, departures, steps);
    if (pattern->communicate == fence)
        MPI_Win_free(&window);
    for (int i = 0; pattern->communicate == start && i < 2; i++)
        MPI_Request_free(&persistent[i]);
    MPI_Finalize();
    free(arrivals);
    free(departures);
    return 0;
}
