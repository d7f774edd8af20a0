#include "pmpi/report/report.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/util/array.h"
#include "config.h"
#include "model/slack/timeline.h"
#include "pmpi/core/comm.h"
#include "pmpi/core/environment.h"
#include "pmpi/core/hooks.h"
#include "pmpi/core/thread.h"
#include "pmpi/measure/callers.h"
#include "pmpi/measure/measure.h"
#include "pmpi/measure/sites.h"
#include "pmpi/measure/slack.h"
#include "pmpi/measure/volume.h"
#include "pmpi/report/binding.h"
#include "pmpi/report/process.h"

#define LISTED_SITES 64
#define LISTED_SITES_IN_JOB 65536
#define LIBRARY_VERSION_BYTES 8192 /* the most of any ABI */
#define CALLER_SITES 8             /* only the first sites list their callers */
#define ID_BYTES 24

static int64_t started;
static char job_id[ID_BYTES], step_id[ID_BYTES];
/* Taken at the start, since the application may change its environment at any time. */
static struct json_writer constants;

static void record_seconds(struct json_writer *record, const char *key, uint64_t ticks)
{
    json_write_number(record, key, clock_seconds(ticks));
}

static void record_id(const char *key, const char *id, char kept[ID_BYTES])
{
    if (!id)
        return;
    json_write_string(&constants, key, id);
    snprintf(kept, ID_BYTES, "%s", id);
}

static void record_modes(struct json_writer *job)
{
    static const char *const names[] = {"report", "sleep", "dvfs", "lend", "elastic"};
    json_begin_array(job, "modes");
    for (size_t bit = 0; bit < ARRAY_LENGTH(names); bit++)
        if (world.modes >> bit & 1)
            json_write_string(job, NULL, names[bit]);
    json_end_array(job);
}

void report_start(void)
{
    char version[LIBRARY_VERSION_BYTES + 1] = "";
    int length;
    mpi.Get_library_version(version, &length);
    version[strcspn(version, "\n")] = '\0';

    started = time(NULL);
    world_broadcast(&started, sizeof started);
    json_write_integer(&constants, "size", world.size);
    json_write_string(&constants, "weft", PACKAGE_VERSION);
    json_write_string(&constants, "program", program_invocation_short_name);
    json_write_string(&constants, "mpi", version);
    record_id("job", getenv("SLURM_JOB_ID"), job_id);
    record_id("step", slurm_step_id(), step_id);
    json_write_bool(&constants, "spawned", world.spawned);
    record_modes(&constants);
    json_write_string(&constants, "agreement", world.agreement);
    process_read_allocation();
    process_report_job(&constants);
}

const char *report_job_id(void)
{
    return job_id;
}

const char *report_step_id(void)
{
    return step_id;
}

struct report_status report_status(int finished)
{
    return (struct report_status){finished == world.size, finished, world.id, started};
}

void report_write_job(struct json_writer *job, const struct totals *totals, int finished,
                      bool has_parts)
{
    char text[REPORT_STATUS_BYTES + 1];
    struct report_status status = report_status(finished);
    report_status_format(&status, text);
    json_write_raw(job, text, REPORT_STATUS_BYTES);
    json_write_raw(job, REPORT_EXIT_KEY "null,", strlen(REPORT_EXIT_KEY "null,"));
    json_write_raw(job, constants.text, constants.length);
    job->failed |= constants.failed;
    if (has_parts)
        json_write_bool(job, "parts", true);
    hooks_report_job(job, totals);
    notes_report_job(job);
    json_begin_array(job, "ranks");
    json_write_raw(job, "\n", 1);
}

/* The sum of the sites of one function, or of all for NULL. */
static struct site sum_of_sites(const struct call *call)
{
    struct site sum = {0};
    for (const struct site *site = site_table; site < site_table + site_count(); site++) {
        if (call && site->call != call)
            continue;
        sum.count += site->count;
        sum.volume.large_bytes += (uint64_t)volume_of_site(site);
        sum.ticks += site->ticks;
        sum.slack_ticks += site->slack_ticks;
        sum.measured_slack_ticks += site->measured_slack_ticks;
    }
    return sum;
}

static void record_cost(struct json_writer *rank, const struct site *site)
{
    json_write_integer(rank, "count", (int64_t)site->count);
    record_seconds(rank, "time_s", site->ticks);
    record_seconds(rank, "slack_s", MIN(site->slack_ticks, site->ticks));
    if (volume_of_site(site) > 0)
        json_write_integer(rank, "bytes", (int64_t)volume_of_site(site));
}

static void record_sizes(struct json_writer *rank)
{
    uint64_t calls[SIZE_CLASSES];
    volume_count_sizes(calls);
    json_begin_array(rank, "message_sizes");
    for (int class = 0; class < SIZE_CLASSES; class ++)
        json_write_integer(rank, NULL, (int64_t)calls[class]);
    json_end_array(rank);
}

static void record_callers(struct json_writer *rank, const struct site *site)
{
    struct site_place place;
    bool begun = false;
    for (int i = 0; i < SITE_CALLERS; i++) {
        struct site_caller caller = callers_of(site)[i];
        if (caller.ticks == 0 || !address_locate(caller.address, &place))
            continue;
        if (!begun)
            json_begin_array(rank, "callers");
        begun = true;
        json_begin_object(rank, NULL);
        json_write_string(rank, "module", place.module);
        json_write_integer(rank, "offset", (int64_t)place.offset);
        record_seconds(rank, "time_s", caller.ticks);
        json_end_object(rank);
    }
    if (begun)
        json_end_array(rank);
}

static void record_calls(struct json_writer *rank)
{
    json_begin_object(rank, "calls");
    for (const struct call *call = call_table; call < call_table + CALL_COUNT; call++) {
        struct site sum = sum_of_sites(call);
        if (sum.count == 0)
            continue;
        json_begin_object(rank, call->name);
        record_cost(rank, &sum);
        json_end_object(rank);
    }
    json_end_object(rank);
}

static void record_site(struct json_writer *rank, const struct site *site, bool with_callers)
{
    struct site_place place;
    json_begin_object(rank, NULL);
    json_write_string(rank, "call", site->call->name);
    if (site_locate(site, &place)) {
        json_write_string(rank, "module", place.module);
        json_write_integer(rank, "offset", (int64_t)place.offset);
        if (place.symbol)
            json_write_string(rank, "symbol", place.symbol);
    }
    record_cost(rank, site);
    if (site->compared > 0) {
        json_write_integer(rank, "compared", (int64_t)site->compared);
        record_seconds(rank, "imbalance_s", site->imbalance_ticks);
        json_write_integer(rank, "last", (int64_t)site->last);
    }
    if (with_callers)
        record_callers(rank, site);
    json_end_object(rank);
}

/* Among sites without slack, those where others waited come first, and then the slowest. */
static bool outranks(const struct site *a, const struct site *b)
{
    if (a->slack_ticks != b->slack_ticks)
        return a->slack_ticks > b->slack_ticks;
    if (a->imbalance_ticks != b->imbalance_ticks)
        return a->imbalance_ticks > b->imbalance_ticks;
    return a->ticks > b->ticks;
}

int report_site_limit(void)
{
    return MAX(1, MIN(LISTED_SITES, LISTED_SITES_IN_JOB / world.size));
}

/* A selection sort, since the figures may change during the sort, which qsort() does not allow. */
static void record_sites(struct json_writer *rank, int limit)
{
    bool listed[SITE_LIMIT] = {0};
    json_begin_array(rank, "sites");
    for (int left = limit; left > 0; left--) {
        const struct site *best = NULL;
        for (unsigned i = 0; i < site_count(); i++)
            if (!listed[i] && site_table[i].count > 0 && (!best || outranks(&site_table[i], best)))
                best = &site_table[i];
        if (!best)
            break;
        listed[best - site_table] = true;
        record_site(rank, best, limit - left < CALLER_SITES);
    }
    json_end_array(rank);
}

static void record_timeline(struct json_writer *rank, uint64_t wall_ticks)
{
    struct timeline timeline = slack_timeline();
    timeline_cover(&timeline, wall_ticks);
    char digits[2 * TIMELINE_CELLS + 1] = "";
    for (size_t i = 0; i * timeline.step < wall_ticks; i++) {
        uint64_t passed = MIN(timeline.step, wall_ticks - i * timeline.step);
        double percent = 100 * (double)timeline.cells[i] / (double)passed + 0.5;
        int whole = (int)MAX(0, MIN(99, percent));
        digits[2 * i] = (char)('0' + whole / 10);
        digits[2 * i + 1] = (char)('0' + whole % 10);
    }
    /* The step is a whole number of milliseconds, but for the rounding of ticks. */
    uint64_t step_ms = timeline.step / clock_ticks_in(TIMELINE_STEP_S);
    json_write_number(rank, "timeline_step_s", (double)step_ms * TIMELINE_STEP_S);
    json_write_string(rank, "timeline", digits);
}

static void record_ending(struct json_writer *rank, uint64_t end_ticks, const char *ended)
{
    json_write_string(rank, "ended", ended);
    uint64_t start_ticks;
    const struct call *call = main_thread_call(&start_ticks);
    if (call && start_ticks < end_ticks) {
        json_begin_object(rank, "waiting");
        json_write_string(rank, "call", call->name);
        record_seconds(rank, "time_s", end_ticks - start_ticks);
        json_end_object(rank);
    }
}

void report_write_rank(struct json_writer *rank, uint64_t end_ticks, const char *ended,
                       int site_limit)
{
    struct site all = sum_of_sites(NULL);
    uint64_t wall_ticks = end_ticks - MIN(end_ticks, world.start_ticks);
    uint64_t slack_ticks = MIN(all.slack_ticks, all.ticks);
    json_begin_object(rank, NULL);
    json_write_integer(rank, "rank", world.rank);
    json_write_string(rank, "host", world.host);
    binding_report(rank);
    record_seconds(rank, "wall_s", wall_ticks);
    record_seconds(rank, "mpi_s", all.ticks);
    record_seconds(rank, "slack_s", slack_ticks);
    record_seconds(rank, "measured_slack_s", MIN(all.measured_slack_ticks, slack_ticks));
    if (measure_thread_count() > 1)
        json_write_integer(rank, "threads", measure_thread_count());
    if (ended)
        record_ending(rank, end_ticks, ended);
    record_calls(rank);
    record_sizes(rank);
    record_sites(rank, site_limit);
    record_timeline(rank, wall_ticks);
    counters_report(rank);
    process_report_rank(rank);
    if (!ended)
        hooks_report_rank(rank);
    notes_report_rank(rank);
    json_end_object(rank);
}

/* Leaves out polls, whose number depends on how long the rank waited and not on its work. */
static double count_calls(void)
{
    double calls = 0;
    for (const struct site *site = site_table; site < site_table + site_count(); site++)
        if (!call_is_poll(site->call))
            calls += (double)site->count;
    return calls;
}

struct rank_time report_rank_time(uint64_t end_ticks)
{
    struct site all = sum_of_sites(NULL);
    return (struct rank_time){clock_seconds(end_ticks - world.start_ticks),
                              clock_seconds(all.ticks),
                              clock_seconds(MIN(all.slack_ticks, all.ticks))};
}

static struct usage_totals total_usage(const struct rank_time *time)
{
    struct usage_totals totals = {0};
    struct rank_usage usage = process_usage();
    struct node_share node = process_node_share();
    usage_totals_add(&totals, time, &usage, &node);
    world_allreduce((double *)&totals.sums, sizeof totals.sums / sizeof(double), WORLD_SUM);
    world_allreduce((double *)&totals.peaks, sizeof totals.peaks / sizeof(double), WORLD_MAX);
    return totals;
}

bool report_totals(struct totals *totals, uint64_t end_ticks)
{
    struct rank_time time = report_rank_time(end_ticks);

    enum {
        WALL,
        MPI,
        SLACK,
        CALLS,
        BYTES,
        EVENTS,
        SUMS = EVENTS + COUNTER_COUNT
    };
    double sums[SUMS] = {[WALL] = time.wall_s,
                         [MPI] = time.mpi_s,
                         [SLACK] = time.slack_s,
                         [CALLS] = count_calls(),
                         [BYTES] = volume_total_bytes()};
    for (int i = 0; i < COUNTER_COUNT; i++)
        sums[EVENTS + i] =
            counter_works((enum counter)i) ? (double)counter_in_compute((enum counter)i) : NAN;
    if (world_allreduce(sums, SUMS, WORLD_SUM) < 0)
        return false;

    *totals = (struct totals){.wall_s = sums[WALL],
                              .mpi_s = sums[MPI],
                              .slack_s = sums[SLACK],
                              .calls = sums[CALLS],
                              .bytes = sums[BYTES],
                              .usage = total_usage(&time)};
    memcpy(totals->compute_events, &sums[EVENTS], sizeof totals->compute_events);
    return true;
}
