/* Where borrowed threads run, on four ranks: 0 and 1 on one NUMA node, 2 and 3 on another.
 * Every wait is for a state, never for a time. Run it with --slack=lend,sleep,dvfs. */
#include <omp.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <mpi.h>

#define RANKS 4
#define PATIENCE_S 120
#define LOOKS 20

static int rank;
static cpu_set_t cpus_of[RANKS];

static void pause_within(double start)
{
    if (omp_get_wtime() - start > PATIENCE_S) {
        fprintf(stderr, "rank %d waited in vain\n", rank);
        _exit(1);
    }
    usleep(2000);
}

static int owner_of(int cpu)
{
    for (int other = 0; other < RANKS; other++) {
        if (CPU_ISSET(cpu, &cpus_of[other]))
            return other;
    }
    return -1;
}

static int await_foreign_cpu(void)
{
    int cpu;

    for (double start = omp_get_wtime(); owner_of(cpu = sched_getcpu()) == rank;)
        pause_within(start);
    return cpu;
}

static long frequency_khz(int cpu, const char *name)
{
    char text[96];

    snprintf(text, sizeof text, "/sys/devices/system/cpu/cpu%d/cpufreq/%s", cpu, name);
    FILE *file = fopen(text, "r");
    if (!file || !fgets(text, sizeof text, file)) {
        perror(text);
        _exit(1);
    }
    fclose(file);
    return strtol(text, NULL, 10);
}

static bool is_slow(int cpu)
{
    return frequency_khz(cpu, "scaling_max_freq") < frequency_khz(cpu, "cpuinfo_max_freq");
}

/* A rank that polls lends nothing. */
static void meet(bool lending)
{
    MPI_Request request;
    int done = 0;

    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (double start = omp_get_wtime(); !lending && !done; pause_within(start))
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE); /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker) */
}

static bool is_spare(void)
{
    return 2 * omp_get_thread_num() >= omp_get_num_threads();
}

/* Ranks 0 and 2 both have work before either of the others begins to wait. */
static void choose_between_near_and_far(void)
{
    if (rank % 2 == 1) {
        meet(false);
        meet(true);
        return;
    }
#pragma omp parallel
    {
#pragma omp barrier
        if (omp_get_thread_num() == 0)
            meet(false);
        if (is_spare())
            printf("near: rank %d borrows from rank %d\n", rank, owner_of(await_foreign_cpu()));
#pragma omp barrier
        if (omp_get_thread_num() == 0)
            meet(false);
    }
}

/* Only rank 3 waits, and its neighbour has spare threads but no work for them. */
static void borrow_from_afar(void)
{
    if (rank == 0) {
#pragma omp parallel
        if (is_spare())
            printf("far: rank 0 borrows from rank %d\n", owner_of(await_foreign_cpu()));
    }
    meet(rank == 3);
}

/* The others wait with nobody to lend to, and are slowed, before rank 1 begins its first region. */
static void borrow_a_slowed_core(void)
{
    if (rank == 1) {
        double start = omp_get_wtime();

        for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
            while (owner_of(cpu) >= 0 && owner_of(cpu) != rank && !is_slow(cpu))
                pause_within(start);
        }
#pragma omp parallel
        if (is_spare()) {
            int host = await_foreign_cpu();
            int slow = 0;

            for (int look = 0; look < LOOKS; look++, usleep(2000))
                slow += is_slow(host) && sched_getcpu() == host;
            printf("slowed: the borrowed core was slow %d times\n", slow);
        }
    }
    meet(true);
}

int main(int argc, char **argv)
{
    cpu_set_t own;
    int provided;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    sched_getaffinity(0, sizeof own, &own);
    MPI_Allgather(&own, sizeof own, MPI_BYTE, cpus_of, sizeof own, MPI_BYTE, MPI_COMM_WORLD);
    choose_between_near_and_far();
    meet(false); /* by now every earlier loan has ended */
    borrow_from_afar();
    meet(false);
    borrow_a_slowed_core();
    MPI_Finalize();
    return 0;
}
