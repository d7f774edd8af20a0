#include "pmpi/report/findings.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/job/options.h"
#include "common/util/array.h"
#include "pmpi/core/comm.h"
#include "pmpi/core/openmp_runtime.h"
#include "pmpi/measure/sites.h"
#include "pmpi/report/process.h"
#include "pmpi/report/report.h"

static struct run_facts facts;
static int busiest_rank;

static double file_call_s(void)
{
    uint64_t ticks = 0;
    for (const struct site *site = site_table; site < site_table + site_count(); site++)
        if (strncmp(site->call->name, "MPI_File_", strlen("MPI_File_")) == 0)
            ticks += site->ticks;
    return clock_seconds(ticks);
}

/* Of ranks that are equally busy, each figure is the largest. */
static void find_busiest(const struct rank_time *time, double longest_useful_s)
{
    double own[] = {world.rank, time->wall_s, time->mpi_s, time->slack_s,
                    process_usage().compute_cpu_s};
    for (size_t i = 0; i < ARRAY_LENGTH(own); i++)
        if (rank_useful_s(time) < longest_useful_s || isnan(own[i]))
            own[i] = -1;
    world_allreduce(own, ARRAY_LENGTH(own), WORLD_MAX);
    busiest_rank = (int)own[0];
    facts.totals.busiest = (struct rank_time){own[1], own[2], own[3]};
    facts.busiest_cpu_share =
        own[4] < 0 || world.modes & SLACK_LEND ? NAN : own[4] / longest_useful_s;
}

void findings_collect(const struct totals *totals, uint64_t end_ticks)
{
    bool wanted = config.print == PRINT_FINDINGS && !world.spawned;
    if (!totals || world_broadcast(&wanted, sizeof wanted) < 0 || !wanted)
        return;
    struct rank_time time = report_rank_time(end_ticks);
    struct time_totals own = {0};
    time_totals_add(&own, &time);
    double sums[] = {own.useful_s, own.mpi_s, own.slack_s, file_call_s(), world.local_rank == 0};
    double largest[] = {own.wall_s, own.useful_s, runtime_has_run_a_region()};
    world_allreduce(sums, ARRAY_LENGTH(sums), WORLD_SUM);
    world_allreduce(largest, ARRAY_LENGTH(largest), WORLD_MAX);
    facts = (struct run_facts){
        .totals = {(size_t)world.size, totals->wall_s, sums[0], sums[1], sums[2], largest[0]},
        .usage = totals->usage,
        .file_s = sums[3],
        .hosts = (size_t)sums[4],
        .openmp = largest[2] > 0 ? OPENMP_USED : OPENMP_UNUSED,
        .modes = world.modes,
        .complete = true,
    };
    process_describe_node(&facts);
    find_busiest(&time, largest[1]);
}

static void print_efficiency(void)
{
    char cpus[48] = "";
    double cpu_efficiency = usage_cpu_efficiency(&facts.usage);
    if (isfinite(cpu_efficiency))
        snprintf(cpus, sizeof cpus, ", CPU efficiency %.0f%%", 100 * cpu_efficiency);
    notes_print("%d rank%s for %.0f s: parallel efficiency %.0f%%%s", world.size,
                PLURAL(world.size), facts.totals.longest_wall_s,
                100 * efficiency_of(&facts.totals).parallel, cpus);
}

static void print_off_cpu(double percent_per_s)
{
    const struct usage_sums *sums = &facts.usage.sums;
    if (sums->preempted_s > sums->blocked_s)
        notes_print("the ranks lost %.0f%% of their time to other processes on their CPUs",
                    percent_per_s * sums->preempted_s);
    else
        notes_print("rank %d, the busiest, had a CPU for %.0f%% of its time outside MPI",
                    busiest_rank, 100 * facts.busiest_cpu_share);
}

static void print_finding(enum advice advice)
{
    struct efficiency efficiency = efficiency_of(&facts.totals);
    double percent_per_s = 100 / facts.totals.wall_s;
    switch (advice) {
    case ADVICE_FILE_IO:
        notes_print("the ranks waited for files for %.0f%% of their time",
                    percent_per_s * facts.usage.sums.blocked_s);
        break;
    case ADVICE_CHECK_OFF_CPU:
        print_off_cpu(percent_per_s);
        break;
    case ADVICE_LEND:
    case ADVICE_REBALANCE:
        notes_print(
            "the others wait for rank %d: even work would save up to %.0f%% of the run time",
            busiest_rank, 100 * (efficiency.communication - efficiency.parallel));
        break;
    case ADVICE_FILES:
        notes_print("MPI's file calls take %.0f%% of the time", percent_per_s * facts.file_s);
        break;
    case ADVICE_TAKING_TURNS:
    case ADVICE_TRANSFER:
        notes_print("even the busiest rank spends %.0f%% of the run in MPI, mostly %s",
                    100 * (1 - efficiency.communication),
                    advice == ADVICE_TRANSFER ? "moving data" : "waiting");
        break;
    case ADVICE_IDLE_CPUS:
        notes_print("%.0f%% of the allocated CPU time was idle",
                    100 * (1 - usage_cpu_busy(&facts.usage)));
        break;
    case ADVICE_SPREAD:
        notes_print("one rank needs far more memory than the rest; --spread would give it room");
        break;
    case ADVICE_LESS_MEMORY:
        notes_print("most of the requested memory is unused; this step needs --mem=%.0fM",
                    usage_advised_mem_bytes(&facts.usage) / MEBIBYTE);
        break;
    default:
        notes_print("little time is lost in MPI");
    }
}

static void print_way_to_report(bool has_report, bool has_link)
{
    static const char hint[] = "WEFT_PRINT=warnings hides these lines";
    const char *step = report_step_id();
    if (has_report && has_link)
        notes_print("for details, run 'weft report %s%s%s'; %s", report_job_id(), *step ? "." : "",
                    step, hint);
    else if (has_report)
        notes_print("for details, give 'weft report' the file %.400s; %s", world.report_path, hint);
    else
        notes_print("there is no report with details; %s", hint);
}

void findings_print(bool has_report, bool has_link)
{
    if (!world.is_leader || world.spawned || config.print != PRINT_FINDINGS)
        return;
    if (facts.complete && run_is_long_enough(&facts.totals)) {
        print_efficiency();
        print_finding((enum advice)__builtin_ctz(advice_for(&facts)));
    } else if (facts.complete) {
        notes_print("the run was too short to judge");
    }
    print_way_to_report(has_report, has_link);
}
