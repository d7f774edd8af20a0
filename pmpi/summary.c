/* Sends the run's summary to the SPANK plugin, from which the controller learns. */
#include <stdlib.h>

#include "common/util/array.h"
#include "node/ipc/summary_socket.h"
#include "pmpi/action.h"
#include "pmpi/sites.h"

static bool start(struct interest *interest)
{
    (void)interest;
    return false;
}

/* How often a rank polls tells how long it waited, not how much it did. */
static double count_calls(void)
{
    double calls = 0;
    for (const struct site *site = site_table; site < site_table + site_count(); site++)
        if (site->call && site->call->kind != KIND_POLL && site->call->kind != KIND_PEEK)
            calls += (double)site->count;
    return calls;
}

static void stop(const struct totals *totals)
{
    /* Every rank takes part, since only some of them may have the variable. */
    double calls = count_calls();
    if (!totals || world_allreduce(&calls, 1, WORLD_SUM) < 0)
        return;
    const char *mailbox = getenv(SUMMARY_SOCKET_VARIABLE);
    if (world.rank != 0 || world.spawned || !mailbox)
        return;

    double ranks = world.size;
    struct summary summary = summary_unmeasured();
    summary.ranks = ranks;
    summary.wall_s = totals->rank_s / ranks;
    /* Several threads in MPI at once can add up to more than the wall time. */
    summary.mpi_s = MIN(totals->mpi_s / ranks, summary.wall_s);
    summary.slack_s = MIN(totals->slack_s / ranks, summary.mpi_s);
    summary.calls = calls / ranks;
    summary.instructions = totals->compute_events[COUNTER_INSTRUCTIONS] / ranks;
    summary.misses = totals->compute_events[COUNTER_LLC_MISSES] / ranks;
    summary_socket_send(mailbox, &summary);
}

const struct action action_summary = {.start = start, .stop = stop};
