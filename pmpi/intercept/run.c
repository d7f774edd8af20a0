#include "pmpi/intercept/run.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/util/array.h"
#include "common/util/fp_traps.h"
#include "pmpi/bootstrap/handshake.h"
#include "pmpi/core/comm.h"
#include "pmpi/core/environment.h"
#include "pmpi/core/hooks.h"
#include "pmpi/core/progress_loop.h"
#include "pmpi/core/symbols.h"
#include "pmpi/core/thread.h"
#include "pmpi/intercept/weak.h"
#include "pmpi/measure/collective_log.h"
#include "pmpi/measure/measure.h"
#include "pmpi/measure/sites.h"
#include "pmpi/measure/slack.h"
#include "pmpi/report/binding.h"
#include "pmpi/report/checkpoint.h"
#include "pmpi/report/findings.h"
#include "pmpi/report/gather.h"
#include "pmpi/report/link.h"
#include "pmpi/report/path.h"
#include "pmpi/report/process.h"
#include "pmpi/report/report.h"

extern const struct action action_summary, action_criticality, action_dvfs, action_lend,
    action_sleep, action_energy, action_balancer, action_map, action_marks, action_heartbeat,
    action_deadline, action_tiers;

/* Hooks run in this order.
 *
 * criticality comes before dvfs and lend, which use its phase tracker and its verdict: it must
 * have started first, and must see each wait first.
 *
 * heartbeat comes before deadline, which reads the agent's status.
 *
 * In an idle loop, dvfs comes first because it never sleeps. lend comes before sleep, so that a
 * rank sleeps on its own only if no other rank can use its cores. */
static const struct action *const all_actions[] = {
    &action_summary,  &action_criticality, &action_dvfs, &action_lend,  &action_sleep,
    &action_energy,   &action_balancer,    &action_map,  &action_marks, &action_heartbeat,
    &action_deadline, &action_tiers,       NULL,
};
_Static_assert(ARRAY_LENGTH(all_actions) <= ACTION_LIMIT + 1, "raise ACTION_LIMIT");

static const char *read_host(void)
{
    static char host[HOST_NAME_MAX + 1];
    const char *node = getenv("SLURMD_NODENAME");
    /* mpirun passes the batch host's variables to the ranks on every node. */
    if (node && !launcher_is_mpirun())
        snprintf(host, sizeof host, "%s", node);
    else
        gethostname(host, sizeof host - 1);
    return host;
}

bool run_prepare(void)
{
    weak_references_clear();
    world.is_leader = false;
    config_read();
    notes_set_silent(config.print == PRINT_NOTHING);
    world.modes = config.modes;
    if (!world.modes)
        return false;
    if (!abi_load()) {
        world.modes = 0;
        world.is_leader = launcher_rank() <= 0;
        if (symbol_next("PMPI_Init"))
            notes_warn("measuring disabled: this program's MPI has neither Open MPI's interface, "
                       "nor MPICH's, nor the standard one");
        return false;
    }
    world.host = read_host();
    clock_calibration_begin();
    progress_loop_prepare();
    return true;
}

static void begin(void)
{
    unsigned traps = fp_traps_hold();
    clock_calibration_end();
    handshake_finish();
    notes_print_pending();
    report_path_choose();
    report_link_start();
    report_start();
    binding_observe();
    sites_start();
    slack_start();
    collective_logs_start();
    progress_loop_attach();
    counters_start();
    process_start();
    world.start_ticks = clock_ticks();
    struct interest interest = hooks_start(all_actions);
    checkpoint_start();
    measure_start(interest);
    fp_traps_restore(traps);
}

void run_start(void)
{
    handle parent = 0;
    int level = 0;
    mpi.Comm_rank(mpi.comm_world, &world.rank);
    mpi.Comm_size(mpi.comm_world, &world.size);
    mpi.Query_thread(&level);
    mpi.Comm_get_parent(&parent);
    world.thread_multiple = level == mpi.thread_multiple;
    world.spawned = parent != mpi.comm_null;
    begin();
}

bool run_start_in_session(handle session)
{
    handle group = 0;
    if (!mpi.Group_from_session_pset ||
        mpi.Group_from_session_pset(session, "mpi://WORLD", &group) != MPI_SUCCESS)
        return false;
    mpi.Group_rank(group, &world.rank);
    mpi.Group_size(group, &world.size);
    mpi.Group_free(&group);
    world.in_session = true;
    world.thread_multiple = true; /* a later session may ask for it */
    begin();
    return true;
}

void run_finish(void)
{
    uint64_t end_ticks = clock_ticks();
    unsigned traps = fp_traps_hold();
    measure_stop();
    progress_loop_detach();
    counters_mark(end_ticks, self.mpi_ticks);
    process_stop();
    binding_observe();
    checkpoint_freeze(end_ticks);

    collective_logs_stop();
    slack_finish(&self.traffic);
    struct totals totals;
    bool together = report_totals(&totals, end_ticks);
    findings_collect(together ? &totals : NULL, end_ticks);
    hooks_stop(together ? &totals : NULL);
    counters_stop();
    checkpoint_stop();

    /* This is also a barrier, after which no rank's checkpoint thread touches the file. */
    notes_reconcile();
    bool has_report = world.report_path;
    if (!world.agreed)
        checkpoint_finish(end_ticks);
    else if (has_report && (has_report = report_gather(together ? &totals : NULL, end_ticks)))
        checkpoint_discard();
    findings_print(has_report, report_link_finish());
    private_comm_close();
    fp_traps_restore(traps);
}
