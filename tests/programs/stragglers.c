/* Usage: stragglers CAUSE STEPS WORK [allreduce|halo] [SEED]
 *
 * All ranks compute WORK thousand terms in each step, and then communicate. CAUSE makes one slow:
 *
 *   none      nothing does
 *   steady    rank 0 always has twice the work
 *   drifting  a hump of extra work wanders from rank to rank, once round in about 200 steps
 *   faults    a random rank works in fresh memory, and must fault it in
 *   preempted another process takes a random rank's CPU for a while; bind the ranks
 *   thread    as steady, but a second thread of every other rank never stops computing
 *
 * Rank 0 prints a result that depends on every term and message, and the time that the steps took.
 * It then runs the shell command in STRAGGLERS_FINALLY, if there is one.
 */
#include <math.h>
#include <mpi.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE_BYTES 4096
#define TERMS_PER_PAGE 500
#define HALO_DOUBLES 1024

static int rank, size;
static size_t page_count;
static atomic_bool finished;

static char *map_pages(void)
{
    size_t bytes = page_count * PAGE_BYTES;
    char *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        exit(1);
    madvise(pages, bytes, MADV_NOHUGEPAGE);
    return pages;
}

static double compute(double x, char *pages, size_t page_visits)
{
    for (size_t i = 0; i < page_visits; i++) {
        pages[i % page_count * PAGE_BYTES]++;
        for (int term = 0; term < TERMS_PER_PAGE; term++)
            x = 3.9 * x * (1 - x);
    }
    return x;
}

/* Starts the competing process. Writing to the returned descriptor makes it run; closing it ends
 * it. */
static int start_competitor(void)
{
    int ends[2];
    pid_t child = pipe(ends) < 0 ? -1 : fork();
    if (child < 0)
        exit(1);
    if (child > 0)
        return ends[1];
    close(ends[1]);
    double x = 0.3;
    char *pages = map_pages();
    for (char order; read(ends[0], &order, 1) > 0;)
        x = compute(x, pages, page_count);
    _exit(x > 1);
}

static void *keep_busy(void *context)
{
    while (!finished)
        continue;
    return context;
}

static double exchange_halo(double x)
{
    static double out[HALO_DOUBLES], in[HALO_DOUBLES];
    MPI_Request request;
    out[0] = x;
    MPI_Irecv(in, HALO_DOUBLES, MPI_DOUBLE, (rank + size - 1) % size, 0, MPI_COMM_WORLD, &request);
    MPI_Send(out, HALO_DOUBLES, MPI_DOUBLE, (rank + 1) % size, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return (x + in[0]) / 2;
}

static double average(double x)
{
    double sum;
    MPI_Allreduce(&x, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return (x + sum / size) / 2;
}

static double extra_work(const char *cause, long step, long seed)
{
    if (strcmp(cause, "drifting") == 0)
        return fmax(
            cos(2 * M_PI * ((double)step / (double)(190 + seed % 20) - (double)rank / size)), 0);
    return rank == 0 && (strcmp(cause, "steady") == 0 || strcmp(cause, "thread") == 0);
}

int main(int argc, char **argv)
{
    if (argc < 4) {
        fputs("usage: stragglers CAUSE STEPS WORK [allreduce|halo] [SEED]\n", stderr);
        return 2;
    }
    const char *cause = argv[1];
    long steps = strtol(argv[2], NULL, 10), seed = argc > 5 ? strtol(argv[5], NULL, 10) : 1;
    double (*communicate)(double) =
        argc > 4 && strcmp(argv[4], "halo") == 0 ? exchange_halo : average;
    page_count = strtoul(argv[3], NULL, 10) * 1000 / TERMS_PER_PAGE;
    char *usual = map_pages(), *fresh = map_pages();
    int competitor = strcmp(cause, "preempted") == 0 ? start_competitor() : -1, provided;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    pthread_t thread;
    int threaded = rank > 0 && strcmp(cause, "thread") == 0 &&
                   pthread_create(&thread, NULL, keep_busy, NULL) == 0;

    unsigned short dice[3] = {0x330e, (unsigned short)seed, 0};
    double x = 0.1 + 0.8 * rank / size, start_s = MPI_Wtime();
    for (long step = 0; step < steps; step++) {
        int struck = (int)(erand48(dice) * size) == rank;
        if (struck && competitor >= 0 && write(competitor, "", 1) < 0)
            MPI_Abort(MPI_COMM_WORLD, 1);
        char *memory = struck && strcmp(cause, "faults") == 0 ? fresh : usual;
        x = compute(x, memory, (size_t)((double)page_count * (1 + extra_work(cause, step, seed))));
        if (memory == fresh)
            madvise(fresh, page_count * PAGE_BYTES, MADV_DONTNEED);
        x = communicate(x);
    }
    if (rank == 0)
        printf("result %a\nseconds %.6f\n", x, MPI_Wtime() - start_s);
    const char *command = rank == 0 ? getenv("STRAGGLERS_FINALLY") : NULL;
    if (command && system(command) != 0) /* NOLINT(cert-env33-c) */
        MPI_Abort(MPI_COMM_WORLD, 1);
    finished = 1;
    if (threaded)
        pthread_join(thread, NULL);
    MPI_Finalize();
    return 0;
}
