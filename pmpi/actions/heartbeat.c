/* Shares this rank's heartbeat with the node agent, which reads progress from it where there are no
 * hardware counters. Adds the agent's results to the report. */

#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "node/ipc/heartbeat.h"
#include "pmpi/core/action.h"
#include "pmpi/core/environment.h"

static struct heartbeat_page *page;
static double started_s;

static bool start(struct interest *interest)
{
    (void)interest;
    page = config.heartbeat_id >= 0 ? heartbeat_attach((int)config.heartbeat_id, 0) : NULL;
    /* A launcher may have copied the variable from another node, where the id names a different
     * segment. The job id cannot be checked in a heterogeneous job, whose components all see the
     * first one's. */
    if (page && page->job_id != variable_number("SLURM_JOB_ID", UINT_MAX) &&
        !getenv("SLURM_HET_SIZE")) {
        heartbeat_detach(page);
        page = NULL;
    }
    if (!page)
        return false;
    started_s = seconds_of(clock_monotonic_ns());
    rank_state.heartbeat = heartbeat_claim(page);
    rank_state.agent_status = &page->status;
    return true;
}

static void report_qos_target(struct json_writer *job, const struct heartbeat_status *status)
{
    const struct qos_record *qos = &status->usage.qos;
    json_begin_object(job, "promise");
    json_write_number(job, "percent", qos->percent);
    json_write_number(job, "protected_s", qos->protected_s);
    json_write_number(job, "lost_s", qos->lost_s);
    json_write_integer(job, "intervals", qos->intervals);
    json_write_integer(job, "intervals_kept", qos->intervals_kept);
    json_write_number(job, "partner_withheld_s", qos->partner_withheld_s);
    json_write_number(job, "predicted_wall_s",
                      status->predicted_end_ns ? seconds_of(status->predicted_end_ns) - started_s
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
    if (!totals || !page)
        return;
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
        report_qos_target(job, &status);
    json_end_object(job);
}

const struct action action_heartbeat = {.start = start, .report_job = report_job};
