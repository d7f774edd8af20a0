/* Usage: endings SCENARIO
 *
 * chain, chain-sigaction  Handles SIGTERM, passes it to the handler that it found, and dies of it
 * if it found none. straggler               Rank 0 goes on until it has seen rank 1 sleep in
 * MPI_Finalize. wait                    Creates the file "ready" once all ranks have started, and
 * goes on until that is removed.
 */
#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SWITCHES_KEY "voluntary_ctxt_switches:"

static void (*earlier_handler)(int);

static void chain_or_die(int number)
{
    if (earlier_handler != SIG_DFL) {
        earlier_handler(number);
        return;
    }
    signal(number, SIG_DFL);
    raise(number);
}

static long sleeps_of(int pid)
{
    char text[256];
    long sleeps = 0;
    snprintf(text, sizeof text, "/proc/%d/status", pid);
    FILE *status = fopen(text, "r");
    if (!status)
        abort();
    while (fgets(text, sizeof text, status))
        if (strncmp(text, SWITCHES_KEY, strlen(SWITCHES_KEY)) == 0)
            sleeps = strtol(text + strlen(SWITCHES_KEY), NULL, 10);
    fclose(status);
    return sleeps;
}

static void straggle(void)
{
    int rank, pid = getpid();
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Bcast(&pid, 1, MPI_INT, 1, MPI_COMM_WORLD);
    if (rank == 0)
        for (long before = sleeps_of(pid); sleeps_of(pid) < before + 100;)
            usleep(1000);
}

static void await_removal(void)
{
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        close(creat("ready", 0666));
    MPI_Barrier(MPI_COMM_WORLD);
    while (access("ready", F_OK) == 0)
        usleep(500000);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    const char *scenario = argc > 1 ? argv[1] : "";
    if (strcmp(scenario, "straggler") == 0) {
        straggle();
    } else if (strcmp(scenario, "wait") == 0) {
        await_removal();
    } else if (strcmp(scenario, "chain") == 0) {
        earlier_handler = signal(SIGTERM, chain_or_die);
        raise(SIGTERM);
    } else {
        struct sigaction old;
        sigaction(SIGTERM, &(struct sigaction){.sa_handler = chain_or_die}, &old);
        earlier_handler = old.sa_handler;
        raise(SIGTERM);
    }
    return MPI_Finalize();
}
