/* Sends the run's summary to the SPANK plugin, from which the controller learns. */
#include "common/util/array.h"
#include "node/ipc/summary_socket.h"
#include "pmpi/core/action.h"

static void stop(const struct totals *totals)
{
    if (!totals || world.rank != 0 || world.spawned || !config.summary_socket)
        return;

    double ranks = world.size;
    struct summary summary = summary_unmeasured();
    summary.ranks = ranks;
    summary.wall_s = totals->wall_s / ranks;
    /* Several threads in MPI at once can add up to more than the wall time. */
    summary.mpi_s = MIN(totals->mpi_s / ranks, summary.wall_s);
    summary.slack_s = MIN(totals->slack_s / ranks, summary.mpi_s);
    summary.calls = totals->calls / ranks;
    summary.bytes = totals->bytes / ranks;
    summary.instructions = totals->compute_events[COUNTER_INSTRUCTIONS] / ranks;
    summary.misses = totals->compute_events[COUNTER_LLC_MISSES] / ranks;
    summary.allocated_cpu_s = totals->usage.sums.allocated_cpu_s;
    summary.slack_cpu_s = totals->usage.sums.slack_allocated_cpu_s;
    summary.working_cpu_s = totals->usage.sums.working_cpu_s;
    summary_socket_send(config.summary_socket, &summary);
}

const struct action action_summary = {.stop = stop};
