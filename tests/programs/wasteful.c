/* Usage: wasteful WHAT AMOUNT
 *
 * Every rank computes for 100 ms in ten steps, and wastes something as WHAT says:
 *
 *   memory    every rank touches AMOUNT MiB
 *   outsize   only rank 0 does
 *   files     every rank writes and syncs AMOUNT MiB in each step
 *   sleep     every rank sleeps for AMOUNT ms in each step
 *   library   rank 0 computes AMOUNT ms longer in each step, and a library makes the MPI call
 *   messages  the ranks exchange AMOUNT bytes in each step
 *   status    nothing; the exit status is AMOUNT
 *
 * With -DLIBRARY, this file is that library.
 */
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define MIB (1L << 20)

double library_norm(double part) __attribute__((weak));

#ifdef LIBRARY
double library_norm(double part)
{
    double sum;
    MPI_Allreduce(&part, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return sum / 2;
}
#else
static volatile double norm;

static double cpu_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void compute(long ms)
{
    for (double end = cpu_ms() + (double)ms; cpu_ms() < end;)
        continue;
}

__attribute__((noinline)) static void solve_pressure(void)
{
    norm = library_norm(norm);
}

static void write_file(const char *data, long bytes)
{
    int fd = open(".", O_TMPFILE | O_WRONLY, 0600);
    if (write(fd, data, (size_t)bytes) != bytes || fsync(fd) < 0)
        abort();
    close(fd);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const char *what = argv[1];
    long amount = strtol(argv[2], NULL, 10), bytes = strcmp(what, "messages") == 0 ? amount : 1;
    if (strcmp(what, "memory") == 0 || strcmp(what, "files") == 0 ||
        (strcmp(what, "outsize") == 0 && rank == 0))
        bytes = amount * MIB;
    char *data = malloc((size_t)bytes);
    for (long i = 0; i < bytes; i += 4096)
        ((volatile char *)data)[i] = 1;

    for (int step = 0; step < 10; step++) {
        compute(10 + (strcmp(what, "library") == 0 && rank == 0 ? amount : 0));
        if (strcmp(what, "files") == 0)
            write_file(data, bytes);
        if (strcmp(what, "sleep") == 0)
            usleep((useconds_t)amount * 1000);
        if (strcmp(what, "messages") == 0)
            MPI_Bcast(data, (int)bytes, MPI_BYTE, 0, MPI_COMM_WORLD);
        if (strcmp(what, "library") == 0 && library_norm)
            solve_pressure();
        MPI_Barrier(MPI_COMM_WORLD);
    }
    free(data);
    MPI_Finalize();
    return strcmp(what, "status") == 0 ? (int)amount : 0;
}
#endif
