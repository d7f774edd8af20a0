/* Gives the node agent this rank's beats, and puts what the agent found into the report. */
#include "pmpi/heartbeat.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "common/util/parse.h"
#include "node/ipc/heartbeat.h"
#include "pmpi/action.h"

static struct heartbeat_page *page;
static struct heartbeat_slot *slot;
static struct timespec started;

static long number_in(const char *variable)
{
    const char *text = getenv(variable);
    long number = -1;
    if (text)
        parse_long(text, 0, UINT_MAX, &number, NULL);
    return number;
}

static bool start(struct interest *interest)
{
    (void)interest;
    long id = number_in(HEARTBEAT_VARIABLE);
    page = id >= 0 && id <= INT_MAX ? heartbeat_attach((int)id, 0) : NULL;
    /* A launcher may have brought the variable from another node, where the id means another
     * segment. The components of a heterogeneous job all see the first one's id. */
    if (page && page->job_id != number_in("SLURM_JOB_ID") && !getenv("SLURM_HET_SIZE")) {
        heartbeat_detach(page);
        page = NULL;
    }
    if (!page)
        return false;
    clock_gettime(CLOCK_MONOTONIC, &started);
    slot = heartbeat_claim(page);
    beats_redirect(&slot->beats);
    return true;
}

void heartbeat_mark(uint64_t done, uint64_t total)
{
    if (!slot)
        return;
    uint64_t beats = __atomic_load_n(&slot->beats, __ATOMIC_RELAXED);
    __atomic_store_n(&slot->beats, beats + 1, __ATOMIC_RELAXED);
    __atomic_store_n(&slot->done, done, __ATOMIC_RELAXED);
    __atomic_store_n(&slot->total, total, __ATOMIC_RELAXED);
}

static void report_promise(struct json_writer *job, const struct heartbeat_status *status)
{
    const struct qos_record *qos = &status->usage.qos;
    double started_s = (double)started.tv_sec + 1e-9 * (double)started.tv_nsec;
    json_begin_object(job, "promise");
    json_write_number(job, "percent", qos->percent);
    json_write_number(job, "protected_s", qos->protected_s);
    json_write_number(job, "lost_s", qos->lost_s);
    json_write_integer(job, "intervals", qos->intervals);
    json_write_integer(job, "intervals_kept", qos->intervals_kept);
    json_write_number(job, "partner_withheld_s", qos->partner_withheld_s);
    json_write_number(job, "predicted_wall_s",
                      status->predicted_end_ns ? 1e-9 * (double)status->predicted_end_ns - started_s
                                               : NAN);
    json_begin_array(job, "controls");
    for (int control = 0; control < CONTROL_COUNT; control++)
        if (qos->controls & (1U << control))
            json_write_string(job, NULL, control_names[control]);
    json_end_array(job);
    json_end_object(job);
}

static void report_job(struct json_writer *job, const struct totals *totals)
{
    (void)totals;
    const struct heartbeat_status status = page->status;
    const struct sharing_usage *usage = &status.usage;
    const struct slowdown *slowdown = &usage->slowdown;
    if (!(usage->shared_s > 0) || (unsigned)usage->basis > PROGRESS_HEARTBEAT)
        return;
    json_begin_object(job, "sharing");
    json_write_number(job, "shared_s", usage->shared_s);
    json_write_string(job, "basis", progress_basis_names[usage->basis]);
    json_write_bool(job, "self_reported", usage->basis == PROGRESS_HEARTBEAT);
    json_write_integer(job, "samples", slowdown->samples);
    json_write_number(job, "degradation", slowdown->known ? slowdown->degradation : NAN);
    json_write_number(job, "low", slowdown->known ? slowdown->low : NAN);
    json_write_number(job, "high", slowdown->known ? slowdown->high : NAN);
    json_write_number(job, "withheld_s", usage->withheld_s);
    json_write_number(job, "speed", sharing_usage_has_estimate(usage) ? status.speed : NAN);
    json_write_number(job, "charge", usage->charge);
    if (usage->qos.percent > 0)
        report_promise(job, &status);
    json_end_object(job);
}

const struct action action_heartbeat = {.start = start, .report_job = report_job};
