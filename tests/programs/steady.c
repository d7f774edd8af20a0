/* steady compute|stream|sleep STEPS
 *
 * An MPI job of equal steps, for testing shutters and --protect. Rank 0 prints as JSON how long
 * it took, and the truth about a partner that interrupts it: the share of the run, and of each
 * whole second of the day, that it lost against its median step. Unlike a run alone, that does not
 * drift with the machine's speed. SIGUSR1 ends it early.
 */
#include <dlfcn.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <mpi.h>

#define STREAM_WORDS ((size_t)32 << 20)
#define STEP_WORDS ((size_t)32 << 10)
#define MOST_TIMED_STEPS (16 << 20)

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
    } else if (strcmp(kind, "sleep") == 0) {
        nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
    } else {
        for (int i = 0; i < 20000; i++)
            value = value * 0.999 + 1;
    }
    return value;
}

static int compare_floats(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/* Sorts the steps' times, and returns what they would add up to if each were the median. */
static double undisturbed_s(float *times_s, long count)
{
    qsort(times_s, (size_t)count, sizeof *times_s, compare_floats);
    return (double)count * times_s[count / 2];
}

static void print_truth(float *times_s, long count, double start_s)
{
    double now_s = start_s;
    double second_start_s = start_s;
    double needed_s = 0;
    int seconds = 0;
    printf("{\"seconds\": [");
    for (long first = 0, step = 0; step < count; step++) {
        now_s += times_s[step];
        bool last = step == count - 1;
        if (!last && (long)now_s == (long)second_start_s)
            continue;
        double own_s = undisturbed_s(times_s + first, step + 1 - first);
        if (first > 0 && !last)
            printf("%s%f", seconds++ ? ", " : "", 1 - own_s / (now_s - second_start_s));
        needed_s += own_s;
        first = step + 1;
        second_start_s = now_s;
    }
    printf("], \"wall_s\": %f, \"lost\": %f}\n", now_s - start_s, 1 - needed_s / (now_s - start_s));
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: steady compute|stream|sleep STEPS\n", stderr);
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
    static float times_s[MOST_TIMED_STEPS];
    long timed = 0;
    double start_s = seconds_on(CLOCK_REALTIME);
    double last_s = seconds_on(CLOCK_MONOTONIC);
    for (long step = 1; step <= steps; step++) {
        double most[2] = {work(argv[1], stream, step), told_to_stop};
        MPI_Allreduce(MPI_IN_PLACE, most, 2, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
        if (most[1] > 0)
            break;
        if (progress)
            progress(step, steps);
        double now_s = seconds_on(CLOCK_MONOTONIC);
        if (timed < MOST_TIMED_STEPS)
            times_s[timed++] = (float)(now_s - last_s);
        last_s = now_s;
    }
    if (rank == 0)
        print_truth(times_s, timed, start_s);
    MPI_Finalize();
    free(stream);
    return 0;
}
