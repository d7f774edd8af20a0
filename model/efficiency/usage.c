#include "model/efficiency/usage.h"

#include <math.h>

#include "common/util/array.h"

/* The margin is for other inputs, the launcher's processes and files in memory. */
#define MARGIN 1.25
#define MARGIN_BYTES (100 * MEBIBYTE)
#define ADVICE_STEP_BYTES (100 * MEBIBYTE)

static double larger(double a, double b)
{
    return isnan(a) || a > b ? a : b;
}

static double smaller(double a, double b)
{
    return isnan(a) || a < b ? a : b;
}

/* A rank that sleeps while it waits uses a CPU inside MPI only to move data. */
static double waiting_cpu_s(const struct rank_time *time, const struct rank_usage *usage)
{
    if (isnan(usage->mpi_cpu_s))
        return time->slack_s;
    return smaller(larger(usage->mpi_cpu_s - (time->mpi_s - time->slack_s), 0), usage->mpi_cpu_s);
}

/* The kernel counts preemption for the whole run. It falls where the thread wanted a CPU. */
static void add_off_cpu(struct usage_sums *sums, const struct rank_time *time,
                        const struct rank_usage *usage)
{
    double off_cpu_s = larger(rank_useful_s(time) - usage->compute_cpu_s, 0);
    double on_cpu_s = usage->compute_cpu_s + usage->mpi_cpu_s;
    double preempted_s =
        smaller(usage->preempted_s * usage->compute_cpu_s / larger(on_cpu_s, 1e-9), off_cpu_s);
    sums->compute_cpu_s += usage->compute_cpu_s;
    sums->preempted_s += preempted_s;
    sums->blocked_s += off_cpu_s - preempted_s;
}

static void add_memory(struct usage_peaks *peaks, const struct rank_usage *usage,
                       const struct node_share *node)
{
    double lane_ranks = node->on_lanes ? node->ranks : (double)divide_up((long)node->ranks, 2);
    peaks->rank_bytes = larger(peaks->rank_bytes, usage->peak_bytes);
    peaks->needed_bytes = larger(peaks->needed_bytes, 2 * lane_ranks * usage->peak_bytes);
    peaks->requested_bytes =
        larger(peaks->requested_bytes, (node->on_lanes ? 2 : 1) * node->memory_bytes);
}

void usage_totals_add(struct usage_totals *totals, const struct rank_time *time,
                      const struct rank_usage *usage, const struct node_share *node)
{
    struct usage_sums *sums = &totals->sums;
    double cpus = node->cpus / node->ranks;
    sums->allocated_cpu_s += cpus * time->wall_s;
    sums->slack_allocated_cpu_s += cpus * smaller(time->slack_s, time->wall_s);
    sums->cpu_s += usage->cpu_s;
    sums->working_cpu_s += larger(usage->cpu_s - waiting_cpu_s(time, usage), 0);
    sums->file_bytes += usage->file_bytes;
    sums->peak_bytes += usage->peak_bytes;
    add_off_cpu(sums, time, usage);
    add_memory(&totals->peaks, usage, node);
}

static double share_of_allocation(const struct usage_totals *totals, double cpu_s)
{
    return totals->sums.allocated_cpu_s > 0 ? smaller(cpu_s / totals->sums.allocated_cpu_s, 1)
                                            : NAN;
}

double usage_cpu_busy(const struct usage_totals *totals)
{
    return share_of_allocation(totals, totals->sums.cpu_s);
}

double usage_cpu_efficiency(const struct usage_totals *totals)
{
    return share_of_allocation(totals, totals->sums.working_cpu_s);
}

double usage_advised_mem_bytes(const struct usage_totals *totals)
{
    double steps = (MARGIN * totals->peaks.needed_bytes + MARGIN_BYTES) / ADVICE_STEP_BYTES;
    return steps < 1e15 ? (double)((long)steps + 1) * ADVICE_STEP_BYTES : NAN;
}
