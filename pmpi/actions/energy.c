/* The job's energy. One rank on each node reads it: from the step's power service if there is one,
 * and otherwise from the RAPL counters, if it has permission. */
#include "node/power/rapl/energy.h"

#include <math.h>
#include <unistd.h>

#include "node/ipc/power_client.h"
#include "pmpi/core/action.h"
#include "pmpi/core/comm.h"

enum sum {
    SUM_JOULES,
    SUM_NODE_WIDE,
    SUM_MISSING,
    SUM_COUNT
};

static int service = -1;
static struct energy_meter *meter;
static double first_joules = NAN;
static struct errmsg reason = {"the energy counters of some node could not be read"};
static double sums[SUM_COUNT];

static struct power_energy read_energy(void)
{
    struct power_reply reply;
    if (meter)
        return (struct power_energy){energy_meter_joules(meter, ENERGY_ALL_PACKAGES), true};
    if (service >= 0 && power_ask(service, POWER_ENERGY, &reply, &reason) == 0)
        return reply.energy;
    return (struct power_energy){NAN, false};
}

static bool energy_start(struct interest *interest)
{
    (void)interest;
    if (!world.agreed || world.local_rank != 0)
        return world.agreed;
    if (config.power_socket)
        service = power_connect(config.power_socket, &reason);
    else
        meter = energy_meter_open(config.sysfs_root, &reason);
    first_joules = read_energy().joules;
    return true;
}

static void energy_stop(const struct totals *totals)
{
    if (!totals)
        return;
    if (world.local_rank == 0) {
        struct power_energy energy =
            isnan(first_joules) ? (struct power_energy){NAN, false} : read_energy();
        sums[SUM_MISSING] = isnan(energy.joules);
        sums[SUM_JOULES] = isnan(energy.joules) ? 0 : energy.joules - first_joules;
        sums[SUM_NODE_WIDE] = energy.node_wide;
    }
    energy_meter_close(meter);
    if (service >= 0)
        close(service);
    world_allreduce(sums, SUM_COUNT, WORLD_SUM);
}

static void energy_report_job(struct json_writer *job, const struct totals *totals)
{
    if (!totals)
        return;
    json_begin_object(job, "energy");
    if (sums[SUM_MISSING] > 0) {
        json_write_null(job, "joules");
        json_write_string(job, "reason", reason.text);
    } else {
        json_write_number(job, "joules", sums[SUM_JOULES]);
        json_write_bool(job, "node_wide", sums[SUM_NODE_WIDE] > 0);
    }
    json_end_object(job);
}

const struct action action_energy = {
    .start = energy_start,
    .stop = energy_stop,
    .report_job = energy_report_job,
};
