/* The ways in which a program can rely on its OpenMP team, tried while cores are lent.
 *
 * Usage: lend_traps TRAP lent|unlent
 * Rank 0 runs the trap while the others wait in a barrier. With "lent", each region lasts until
 * its last thread has been moved off the rank's CPUs, so that nothing depends on speed. With
 * "unlent" it lasts SHORT_REGION_S, and no thread may move. Prints the size of the last team.
 */
#include <omp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <mpi.h>

#define TIMEOUT_S 100
#define SHORT_REGION_S 0.15
#define ITEMS 1000

#define REQUIRE(condition) ((condition) ? (void)0 : fail(#condition, __LINE__))

static bool lent;
static int rank;
static cpu_set_t own_cpus;
static int early_maximum;
static atomic_int team_size;

static void fail(const char *condition, int line)
{
    fprintf(stderr, "line %d: not true: %s\n", line, condition);
    _exit(1);
}

/* Whether a thread, or with 0 the caller, may run on a CPU of this rank. */
static bool is_here(pid_t thread)
{
    cpu_set_t cpus;

    REQUIRE(sched_getaffinity(thread, sizeof cpus, &cpus) == 0);
    CPU_AND(&cpus, &cpus, &own_cpus);
    return CPU_COUNT(&cpus) > 0;
}

static void await_place(pid_t thread, bool here)
{
    for (double end = omp_get_wtime() + TIMEOUT_S; is_here(thread) != here; usleep(200))
        REQUIRE(omp_get_wtime() < end);
}

/* For every thread of a region. */
static void linger(void)
{
    team_size = omp_get_num_threads();
    if (lent && omp_get_thread_num() == team_size - 1) {
        await_place(0, false);
    } else if (!lent) {
        for (double end = omp_get_wtime() + SHORT_REGION_S; omp_get_wtime() < end; usleep(200))
            REQUIRE(is_here(0));
    }
}

static void plain(void)
{
#pragma omp parallel
    linger();
}

static void stay_below(int maximum)
{
#pragma omp parallel
    {
        linger();
        REQUIRE(omp_get_thread_num() < maximum);
    }
}

static void maximum(void)
{
    stay_below(omp_get_max_threads());
}

static void processors(void)
{
    stay_below(omp_get_num_procs());
}

static void early(void)
{
    stay_below(early_maximum);
    REQUIRE(omp_get_max_threads() == early_maximum);
}

/* Divides a loop by hand among as many threads as it was told of, or has counted. */
static void partition_among(int threads)
{
    int visits[ITEMS] = {0};

#pragma omp parallel
    {
        linger();
        for (int i = omp_get_thread_num(); i < ITEMS; i += threads)
            visits[i]++;
    }
    for (int i = 0; i < ITEMS; i++)
        REQUIRE(visits[i] == 1);
}

/* Rank 1 waits only for every second region, so the team is seen with and without a loan. */
static void partition(void)
{
    int counted = 0;

    if (rank == 0) {
#pragma omp parallel reduction(+ : counted)
        counted++;
        MPI_Send(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
        partition_among(counted);
        partition_among(omp_get_max_threads());
    } else if (rank == 1) {
        for (int come = 0; !come; usleep(200))
            MPI_Iprobe(0, 0, MPI_COMM_WORLD, &come, MPI_STATUS_IGNORE);
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

static int kept;
#pragma omp threadprivate(kept)

static void threadprivate(void)
{
#pragma omp parallel
    kept = 100 + omp_get_thread_num();
    for (int round = 0; round < 3; round++) {
#pragma omp parallel
        {
            linger();
            REQUIRE(kept == 100 + omp_get_thread_num());
        }
    }
}

static void reduction(void)
{
    double sum = 0;

#pragma omp parallel reduction(+ : sum)
    {
        linger();
#pragma omp for
        for (int i = 1; i <= ITEMS; i++)
            sum += 1.0 / i;
    }
    printf("%a ", sum);
}

/* GCC gives each of these an entry point of its own. */
static void constructs(void)
{
    static atomic_long total;
    long sum = 0;

    plain();
#pragma omp parallel for schedule(dynamic, 3)
    for (int i = 0; i < ITEMS; i++)
        total += omp_get_num_threads() == team_size;
#pragma omp parallel for schedule(monotonic : dynamic)
    for (int i = 0; i < ITEMS; i++)
        total += omp_get_num_threads() == team_size;
#pragma omp parallel for schedule(guided)
    for (int i = 0; i < ITEMS; i++)
        total += omp_get_num_threads() == team_size;
#pragma omp parallel for schedule(runtime)
    for (int i = 0; i < ITEMS; i++)
        total += omp_get_num_threads() == team_size;
#pragma omp parallel sections
    {
        total += omp_get_num_threads() == team_size;
#pragma omp section
        total += omp_get_num_threads() == team_size;
    }
    REQUIRE(total == 4 * ITEMS + 2);
#pragma omp parallel reduction(task, + : sum)
    {
        linger();
#pragma omp task in_reduction(+ : sum)
        sum++;
    }
    REQUIRE(sum == team_size);
}

/* The spare thread has left the region's body by the time that it gets any work. */
static void tasks(void)
{
    static atomic_bool done;

    plain();
#pragma omp parallel
    if (omp_get_thread_num() == 0) {
#pragma omp task
        {
            for (clock_t end = clock() + CLOCKS_PER_SEC / 5; clock() < end;)
                continue;
            done = true;
        }
        while (!done)
            usleep(1000);
    }
}

/* LLVM's runtime takes each shared variable as an argument of its own. */
static void many_variables(void)
{
    int a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7, h = 8, i = 9, j = 10;
    int k = 11, l = 12, m = 13, n = 14, o = 15, p = 16, q = 17, r = 18, s = 19, t = 20;

#pragma omp parallel
    {
        linger();
        REQUIRE(a + b + c + d + e + f + g + h + i + j == 55);
        REQUIRE(k + l + m + n + o + p + q + r + s + t == 155);
    }
}

static void clauses(void)
{
    plain();
    for (int threads = 1; threads <= 5; threads++) {
#pragma omp parallel num_threads(threads)
        REQUIRE(omp_get_num_threads() == threads);
    }
#pragma omp parallel if (rank < 0)
    REQUIRE(omp_get_num_threads() == 1);
    omp_set_num_threads(3);
#pragma omp parallel
    REQUIRE(omp_get_num_threads() == 3);
}

static void set_count(void)
{
    omp_set_num_threads(1);
    plain();
}

static void *ask_maximum(void *answer)
{
    *(int *)answer = omp_get_max_threads();
    return NULL;
}

/* One thread sizes the arrays, and another uses them. */
static void other_thread_asks(void)
{
    pthread_t thread;
    int answer = 0;

    REQUIRE(pthread_create(&thread, NULL, ask_maximum, &answer) == 0);
    pthread_join(thread, NULL);
    stay_below(answer);
    REQUIRE(team_size == answer);
}

static void child(void)
{
    int status = -1;

    plain();
    pid_t pid = fork();
    if (pid == 0)
        _exit(is_here(0) ? 0 : 1);
    REQUIRE(pid > 0 && waitpid(pid, &status, 0) == pid && status == 0);
}

/* Regions so short that a second thread only costs time. Runs until the team shrinks. */
static void tiny_regions(void)
{
    int first = omp_get_max_threads();
    double end = omp_get_wtime() + (omp_get_dynamic() ? TIMEOUT_S : SHORT_REGION_S);
    long regions = 0;

    do {
#pragma omp parallel
        team_size = omp_get_num_threads();
    } while (team_size == first && (++regions < 10000 || omp_get_wtime() < end));
}

/* Rank 0's spare thread tells rank 1 who it is, from rank 1's own CPU. */
static void reclaim(void)
{
    static atomic_int borrowed;
    int thread = 0;

    if (rank == 1) {
        MPI_Recv(&thread, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        REQUIRE(!is_here(thread));
        MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    } else if (rank == 0) {
#pragma omp parallel
        {
            linger();
            if (omp_get_thread_num() == team_size - 1)
                borrowed = (pid_t)syscall(SYS_gettid);
#pragma omp barrier
            if (omp_get_thread_num() == 0) {
                thread = borrowed;
                MPI_Sendrecv(&thread, 1, MPI_INT, 1, 0, NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD,
                             MPI_STATUS_IGNORE);
            }
        }
    }
}

/* The shared memory's name has been removed by now, so nothing is left behind. */
static void unlinked_shm(void)
{
    char line[512];
    int mappings = 0;
    FILE *maps = fopen("/proc/self/maps", "r");

    REQUIRE(maps);
    while (fgets(line, sizeof line, maps))
        mappings += strstr(line, "/weft-board") && strstr(line, "(deleted)");
    fclose(maps);
    REQUIRE(mappings == 1);
    plain();
}

static void *spin(void *stop)
{
    while (!*(atomic_bool *)stop)
        continue;
    return NULL;
}

/* The waiting rank's core is not free. */
static void busy_thread(void)
{
    static atomic_bool stop;
    pthread_t thread;

    if (rank == 0) {
#pragma omp parallel
        usleep(500000);
        MPI_Barrier(MPI_COMM_WORLD);
        return;
    }
    REQUIRE(pthread_create(&thread, NULL, spin, &stop) == 0);
    MPI_Barrier(MPI_COMM_WORLD);
    stop = true;
    pthread_join(thread, NULL);
}

/* Rank 0 signals rank 1 in the middle of a loan, and must go on computing. */
static void signal_lender(int signal)
{
    int lender = getpid();

    MPI_Bcast(&lender, 1, MPI_INT, 1, MPI_COMM_WORLD);
    if (rank != 0)
        return;
    plain();
    REQUIRE(lender > 1 && kill(lender, signal) == 0);
    for (int round = 0; round < 100; round++) {
        int counted = 0;
#pragma omp parallel reduction(+ : counted)
        counted++;
        REQUIRE(counted == team_size);
    }
    puts("went on");
    fflush(stdout);
    if (signal == SIGSTOP)
        kill(lender, SIGCONT);
    else
        _exit(0);
}

static void stopped_lender(void)
{
    signal_lender(SIGSTOP);
}

static void dead_lender(void)
{
    signal_lender(SIGKILL);
}

/* The others wait by polling. */
static void polled(void)
{
    MPI_Request request;

    if (rank == 0)
        plain();
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int done = 0; !done;)
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

static const struct trap {
    const char *name;
    void (*run)(void);
    bool every_rank;
} traps[] = {
    {"plain", plain, false},
    {"maximum", maximum, false},
    {"processors", processors, false},
    {"early", early, false},
    {"partition", partition, true},
    {"threadprivate", threadprivate, false},
    {"reduction", reduction, false},
    {"constructs", constructs, false},
    {"tasks", tasks, false},
    {"many-variables", many_variables, false},
    {"clauses", clauses, false},
    {"set-count", set_count, false},
    {"other-thread-asks", other_thread_asks, false},
    {"child", child, false},
    {"tiny-regions", tiny_regions, false},
    {"unlinked-shm", unlinked_shm, false},
    {"reclaim", reclaim, true},
    {"polled", polled, true},
    {"busy-thread", busy_thread, true},
    {"stopped-lender", stopped_lender, true},
    {"dead-lender", dead_lender, true},
    {NULL, NULL, false},
};

int main(int argc, char **argv)
{
    const struct trap *trap = traps;
    int provided;

    REQUIRE(argc == 3);
    while (trap->name && strcmp(trap->name, argv[1]) != 0)
        trap++;
    REQUIRE(trap->name);
    lent = strcmp(argv[2], "lent") == 0;
    REQUIRE(sched_getaffinity(0, sizeof own_cpus, &own_cpus) == 0);
    if (trap->run == early)
        early_maximum = omp_get_max_threads();

    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0 || trap->every_rank)
        trap->run();
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        printf("%d\n", team_size);
    MPI_Finalize();
    return 0;
}
