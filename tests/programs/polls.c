/* Usage: polls LOOP STEPS NUMBER
 *
 * Loops of polls, on rank 1. In those that wait, rank 0 sends after NUMBER microseconds. In those
 * that compute, rank 1 polls after each of NUMBER tiny steps, and rank 0 sends only when told that
 * they are done. Rank 1 prints how many messages it got, and the result of its computation.
 */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define REQUESTS 6

struct work {
    long left;
    uint64_t value;
};

static long number;
static int messages[REQUESTS];
static MPI_Request requests[REQUESTS]; /* only the last completes during a loop */
static MPI_Request *const last = &requests[REQUESTS - 1];
static struct work static_work;
static uint64_t result;

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows no completion by polling */
static void test(void)
{
    for (int done = 0; !done;)
        MPI_Test(last, &done, MPI_STATUS_IGNORE);
}

/* As HPCC's RandomAccess waits for a message or for room to send one. */
static void testany(void)
{
    for (int done = 0, index, sent; !done;) {
        MPI_Test(&requests[0], &sent, MPI_STATUS_IGNORE);
        MPI_Testany(REQUESTS - 1, requests + 1, &index, &done, MPI_STATUS_IGNORE);
    }
}

static void each(void)
{
    for (int done = 0, i = 0; !done; i = (i + 1) % REQUESTS)
        MPI_Test(&requests[i], &done, MPI_STATUS_IGNORE);
}

/* As HPL waits for a panel. */
static void iprobe(void)
{
    for (int found = 0; !found;)
        MPI_Iprobe(0, REQUESTS, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

static inline int work_step(struct work *work)
{
    work->value = work->value * 6364136223846793005U + 1;
    return --work->left > 0;
}

__attribute__((noinline)) static int hidden_step(struct work *work)
{
    return work_step(work);
}

static void poll_once(void)
{
    int done;
    MPI_Test(last, &done, MPI_STATUS_IGNORE);
}

/* The only state that changes is in registers, in static variables, or on the heap. */
static void compute_in_registers(void)
{
    struct work work = {number, 1};
    while (work_step(&work))
        poll_once();
    result += work.value;
}

static void compute_in_statics(void)
{
    for (static_work = (struct work){number, 1}; hidden_step(&static_work);)
        poll_once();
    result += static_work.value;
}

static void compute_on_heap(void)
{
    struct work *work = malloc(sizeof *work);
    for (*work = (struct work){number, 1}; hidden_step(work);)
        poll_once();
    result += work->value;
    free(work);
}

static const struct loop {
    const char *name;
    void (*run)(void);
    int computes;
} loops[] = {
    {"test", test, 0},
    {"testany", testany, 0},
    {"each", each, 0},
    {"iprobe", iprobe, 0},
    {"registers", compute_in_registers, 1},
    {"statics", compute_in_statics, 1},
    {"heap", compute_on_heap, 1},
    {NULL, NULL, 0},
};

static void send_step(const struct loop *loop)
{
    int one = 1;
    if (loop->computes)
        MPI_Recv(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    else
        nanosleep(&(struct timespec){number / 1000000, number % 1000000 * 1000}, NULL);
    for (int tag = REQUESTS; tag >= 0; tag--) {
        MPI_Send(&one, 1, MPI_INT, 1, tag, MPI_COMM_WORLD);
        if (tag == REQUESTS - 1)
            MPI_Recv(NULL, 0, MPI_INT, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

static int receive_step(const struct loop *loop)
{
    MPI_Status statuses[REQUESTS];
    int received;
    for (int tag = 0; tag < REQUESTS; tag++)
        MPI_Irecv(&messages[tag], 1, MPI_INT, 0, tag, MPI_COMM_WORLD, &requests[tag]);
    loop->run();
    if (loop->computes)
        MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    MPI_Recv(&received, 1, MPI_INT, 0, REQUESTS, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(NULL, 0, MPI_INT, 0, 1, MPI_COMM_WORLD);
    MPI_Waitall(REQUESTS, requests, statuses);
    for (int tag = 0; tag < REQUESTS; tag++)
        received += messages[tag];
    return received;
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

int main(int argc, char **argv)
{
    const struct loop *loop = loops;
    while (argc == 4 && loop->name && strcmp(loop->name, argv[1]) != 0)
        loop++;
    if (argc != 4 || !loop->name) {
        fputs("usage: polls LOOP STEPS NUMBER\n", stderr);
        return 2;
    }
    int rank, received = 0;
    number = strtol(argv[3], NULL, 10);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (long step = strtol(argv[2], NULL, 10); step > 0; step--) {
        if (rank == 0)
            send_step(loop);
        else
            received += receive_step(loop);
    }
    if (rank == 1)
        printf("%d %016llx\n", received, (unsigned long long)result);
    MPI_Finalize();
    return 0;
}
