/* steady compute|stream|nap STEPS
 *
 * An MPI job of equal steps, for shutters and promises to measure. Rank 0 prints as JSON how long
 * it took, and the truth about a partner that takes its CPU: the share of each second of the day,
 * and of the whole run, in which it did not have that CPU. SIGUSR1 ends it early.
 */
#include <dlfcn.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <mpi.h>

#define STREAM_WORDS ((size_t)32 << 20)
#define STEP_WORDS ((size_t)32 << 10)
#define MAX_SECONDS 4096

static volatile sig_atomic_t told_to_stop;

static void stop_soon(int number)
{
    told_to_stop = number;
}

static double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static double work(const char *kind, double *stream, long step)
{
    double value = (double)step;
    if (stream) {
        double *part = stream + (size_t)step * STEP_WORDS % STREAM_WORDS;
        for (size_t i = 0; i < STEP_WORDS; i += 8)
            part[i] += value;
    } else if (strcmp(kind, "nap") == 0) {
        nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
    } else {
        for (int i = 0; i < 20000; i++)
            value = value * 0.999 + 1;
    }
    return value;
}

struct moment {
    double wall_s, cpu_s;
};

static struct moment moment_now(void)
{
    return (struct moment){seconds_on(CLOCK_REALTIME), seconds_on(CLOCK_THREAD_CPUTIME_ID)};
}

static double lost_between(struct moment from, struct moment to)
{
    return 1 - (to.cpu_s - from.cpu_s) / (to.wall_s - from.wall_s);
}

static void print_truth(const struct moment *marks, int count, struct moment end)
{
    printf("{\"wall_s\": %f, \"lost\": %f, \"seconds\": [", end.wall_s - marks[0].wall_s,
           lost_between(marks[0], end));
    for (int i = 2; i < count; i++)
        printf("%s%f", i > 2 ? ", " : "", lost_between(marks[i - 1], marks[i]));
    puts("]}");
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: steady compute|stream|nap STEPS\n", stderr);
        return 2;
    }
    long steps = strtol(argv[2], NULL, 10);
    double *stream = strcmp(argv[1], "stream") == 0 ? malloc(STREAM_WORDS * sizeof *stream) : NULL;
    for (size_t i = 0; stream && i < STREAM_WORDS; i++)
        stream[i] = 1;
    void (*progress)(int64_t done, int64_t total);
    *(void **)&progress = dlsym(RTLD_DEFAULT, "weft_progress");

    int rank;
    signal(SIGUSR1, stop_soon);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    static struct moment marks[MAX_SECONDS];
    int count = 0;
    marks[count++] = moment_now();
    for (long step = 1; step <= steps; step++) {
        double most[2] = {work(argv[1], stream, step), told_to_stop};
        MPI_Allreduce(MPI_IN_PLACE, most, 2, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
        if (most[1] > 0)
            break;
        if (progress)
            progress(step, steps);
        if (count < MAX_SECONDS && (long)seconds_on(CLOCK_REALTIME) > (long)marks[count - 1].wall_s)
            marks[count++] = moment_now();
    }
    if (rank == 0)
        print_truth(marks, count, moment_now());
    MPI_Finalize();
    free(stream);
    return 0;
}
