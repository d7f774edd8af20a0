/* two_speeds STEPS
 *
 * An MPI job with progress marks, whose steps take 2 ms of CPU time in the first half and 4 ms in
 * the second. Prints the seconds that they took.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <dlfcn.h>
#include <mpi.h>
#include <stdint.h>

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    long steps = strtol(argv[argc - 1], NULL, 10);
    void (*progress)(int64_t done, int64_t total);
    *(void **)&progress = dlsym(RTLD_DEFAULT, "weft_progress");
    MPI_Init(&argc, &argv);
    double start_s = MPI_Wtime(), end_s = cpu_seconds();
    /* Marks come often, so that the agent sees the job's speed within a short pause. */
    for (long mark = 1; mark <= 20 * steps; mark++) {
        for (end_s += mark <= 10 * steps ? 1e-4 : 2e-4; cpu_seconds() < end_s;)
            continue;
        if (progress)
            progress(mark, 20 * steps);
    }
    printf("%.4f\n", MPI_Wtime() - start_s);
    MPI_Finalize();
    return 0;
}
