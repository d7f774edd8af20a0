/* Usage: stalls CASE NUMBER
 *
 * Programs in which the interposer could wait or search for longer than the program itself does.
 */
#include <assert.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static int rank, size;
static long number;
static volatile int stop_in_reduction;

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI_User_function */
static void add_and_stop(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)count, (void)type;
    *(int *)inout += *(int *)in;
    if (stop_in_reduction)
        raise(SIGSTOP);
    stop_in_reduction = 0;
}

static void continue_once_stopped(pid_t process)
{
    char path[64], state = 0;
    snprintf(path, sizeof path, "/proc/%d/stat", (int)process);
    for (; state != 'T'; usleep(1000)) {
        FILE *file = fopen(path, "r");
        assert(file && fscanf(file, "%*s (%*[^)]) %c", &state) == 1);
        fclose(file);
    }
    kill(process, SIGCONT);
}

/* On each of NUMBER communicators of two ranks, one stops itself once it has sent its part of the
 * first reduction. Only the other can continue it, after its own call has returned. Half of the
 * communicators are freed at once, and the rest make nine more reductions. */
static void stopped(void)
{
    int processes[2], own = (int)getpid();
    MPI_Op op;
    MPI_Op_create(add_and_stop, 1, &op);
    MPI_Allgather(&own, 1, MPI_INT, processes, 1, MPI_INT, MPI_COMM_WORLD);
    for (long i = 0; i < number; i++) {
        MPI_Comm comm;
        int one = 1, sum, stopper = (int)(i / 2 % 2);
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        stop_in_reduction = rank == stopper;
        for (int step = 0; step < (i % 2 ? 10 : 1); step++) {
            MPI_Allreduce(&one, &sum, 1, MPI_INT, op, comm);
            assert(sum == 2);
            if (step == 0 && rank != stopper)
                continue_once_stopped(processes[stopper]);
        }
        if (i % 2 == 0)
            MPI_Comm_free(&comm);
    }
}

/* Keeps NUMBER communicators, each with a collective that is still to be compared. */
__attribute__((noinline)) static void many(void)
{
    for (long i = 0; i < number; i++) {
        MPI_Comm comm;
        int value = 0;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        MPI_Bcast(&value, 1, MPI_INT, 0, comm);
    }
}

/* Collectives on overlapping communicators of every origin, in an order that NUMBER seeds. A rank
 * is late for each. Prints how many rank 0 took part in. */
static void mixed(void)
{
    enum {
        COMMS = 6
    };
    MPI_Comm comms[COMMS] = {MPI_COMM_WORLD};
    MPI_Group group;
    MPI_Comm_group(MPI_COMM_WORLD, &group);
    MPI_Comm_create_group(MPI_COMM_WORLD, group, 0, &comms[1]);
    unsigned seed = (unsigned)number;
    for (int i = 2; i < COMMS; i++)
        MPI_Comm_split(MPI_COMM_WORLD, (rank + i) % size < size - 1, -rank, &comms[i]);
    long made = 0;
    for (int step = 0; step < 120; step++) {
        MPI_Comm comm = comms[rand_r(&seed) % COMMS];
        int one = 1, sum, members, late = rand_r(&seed) % size;
        MPI_Comm_size(comm, &members);
        if (rank == late)
            usleep(300);
        if (members > 1) {
            MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, comm);
            assert(sum == members);
            made++;
        }
    }
    if (rank == 0)
        printf("%ld\n", made);
}

/* Rank 1 waits for NUMBER tenths of a second, between two system calls that mark it in a trace. */
static void marked(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    getpriority(PRIO_PROCESS, 0);
    if (rank == 0)
        usleep((unsigned)number * 100000);
    MPI_Barrier(MPI_COMM_WORLD);
    getpriority(PRIO_PROCESS, 0);
}

static void print_peak_kib(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    if (rank == 0)
        printf("%ld\n", usage.ru_maxrss);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: stalls stopped|many|mixed|marked NUMBER\n", stderr);
        return 2;
    }
    number = strtol(argv[2], NULL, 10);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (strcmp(argv[1], "stopped") == 0)
        stopped();
    else if (strcmp(argv[1], "mixed") == 0)
        mixed();
    else if (strcmp(argv[1], "marked") == 0)
        marked();
    else
        many();
    MPI_Finalize();
    if (strcmp(argv[1], "many") == 0)
        print_peak_kib();
    return 0;
}
