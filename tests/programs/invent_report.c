/* Prints a report of an invented job with any number of ranks, each as full as a real one: 16 MPI
 * functions, counters, a timeline and as many sites as the interposer keeps. A band of heavy work
 * drifts across the ranks, and the host "n0007" is slow throughout. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    RANKS_PER_HOST = 64,
    SLOW_HOST = 7,
    INTERVALS = 128,
    CALLS = 16
};
static const double step_s = 1.024;
static const double transfer_share = 0.02;

static const char *const calls[CALLS] = {
    "Allreduce", "Waitall", "Send",   "Wait",      "Bcast",    "Barrier", "Sendrecv", "Reduce",
    "Recv",      "Scan",    "Gather", "Allgather", "Alltoall", "Waitany", "Comm_dup", "Probe"};

static int slack_percent(long rank, long size, int interval)
{
    if (rank / RANKS_PER_HOST == SLOW_HOST)
        return 1;
    double distance = (double)rank / (double)size - (double)interval / INTERVALS;
    return (int)(45 - 35 * exp(-60 * distance * distance));
}

static void print_costs(int index, double mpi_s, double slack_s)
{
    double share = ldexp(1, -index - 1);
    printf("\"count\":%d,\"time_s\":%.9f,\"slack_s\":%.9f}", 40000 / (index + 1), share * mpi_s,
           share * slack_s);
}

static void print_counters(const char *side, double time_s)
{
    printf("\"%s\":{\"cpu_s\":%.6f,\"minor_faults\":5210,\"major_faults\":0,"
           "\"voluntary_switches\":12,\"involuntary_switches\":345,\"instructions\":%.0f,"
           "\"cycles\":%.0f,\"llc_misses\":%.0f,\"stall_cycles\":%.0f}",
           side, time_s, 4e9 * time_s, 3e9 * time_s, 2e7 * time_s, 1e9 * time_s);
}

static void print_rank(long rank, long size)
{
    double wall_s = INTERVALS * step_s, slack_s = 0;
    printf("%s{\"rank\":%ld,\"host\":\"n%04ld\",\"cpus\":[%ld],\"memory_policy\":\"local\","
           "\"timeline_step_s\":%g,\"timeline\":\"",
           rank > 0 ? "," : "", rank, rank / RANKS_PER_HOST, rank % RANKS_PER_HOST, step_s);
    for (int i = 0; i < INTERVALS; i++) {
        int percent = slack_percent(rank, size, i);
        putchar('0' + percent / 10);
        putchar('0' + percent % 10);
        slack_s += step_s * percent / 100;
    }
    double mpi_s = slack_s + transfer_share * wall_s;
    printf("\",\"wall_s\":%.9f,\"mpi_s\":%.9f,\"slack_s\":%.9f,\"calls\":{", wall_s, mpi_s,
           slack_s);
    for (int i = 0; i < CALLS; i++) {
        printf("%s\"MPI_%s\":{", i > 0 ? "," : "", calls[i]);
        print_costs(i, mpi_s, slack_s);
    }
    printf("},\"sites\":[");
    for (int i = 0; i == 0 || (i < CALLS && i < 65536 / size); i++) {
        printf("%s{\"call\":\"MPI_%s\",\"module\":\"/opt/invented/bin/solver\",\"offset\":%d,"
               "\"symbol\":\"_ZN6Solver4stepEd\",",
               i > 0 ? "," : "", calls[i], 8192 + 64 * i);
        print_costs(i, mpi_s, slack_s);
    }
    printf("],\"counters\":{");
    print_counters("compute", wall_s - mpi_s);
    putchar(',');
    print_counters("mpi", mpi_s);
    puts("}}");
}

int main(int argc, char **argv)
{
    long size = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    if (size < 1) {
        fputs("usage: invent_report RANKS\n", stderr);
        return 2;
    }
    printf("{\"format\":1,\"complete\":true,\"size\":%ld,\"program\":\"invented\","
           "\"criticality\":null,\"ranks\":[\n",
           size);
    for (long rank = 0; rank < size; rank++)
        print_rank(rank, size);
    puts("]}");
    return 0;
}
