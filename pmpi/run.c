#include "pmpi/run.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "pmpi/actions.h"
#include "pmpi/agreement.h"
#include "pmpi/binding.h"
#include "pmpi/keeper.h"
#include "pmpi/ledger.h"
#include "pmpi/measure.h"
#include "pmpi/notes.h"
#include "pmpi/own.h"
#include "pmpi/report.h"
#include "pmpi/report_file.h"
#include "pmpi/weak.h"

static unsigned read_modes(void)
{
    const char *text = getenv(job_option_table[OPTION_SLACK].variable);
    unsigned modes = SLACK_REPORT;
    struct errmsg err;
    if (text && *text && slack_modes_parse(text, &modes, &err) < 0)
        world_warn("WEFT_SLACK: %s; Weft only reports", err.text);
    return modes;
}

static const char *read_host(void)
{
    static char host[HOST_NAME_MAX + 1];
    const char *node = getenv("SLURMD_NODENAME");
    /* mpirun hands the batch host's variables to the ranks on every node. */
    bool inherited = getenv("OMPI_COMM_WORLD_RANK") || getenv("MPI_LOCALNRANKS");
    if (node && !inherited)
        snprintf(host, sizeof host, "%s", node);
    else
        gethostname(host, sizeof host - 1);
    return host;
}

/* For a rank that cannot ask MPI. */
static bool launcher_says_first(void)
{
    const char *rank = getenv(getenv("PMI_RANK") ? "PMI_RANK" : "PMIX_RANK");
    return !rank || *rank == '0';
}

bool run_prepare(void)
{
    weak_references_mend();
    world.speaker = false;
    world.modes = read_modes();
    if (!world.modes)
        return false;
    if (!abi_load()) {
        world.modes = 0;
        world.speaker = launcher_says_first();
        if (symbol_next("PMPI_Init"))
            world_warn("cannot measure this program: its MPI has neither Open MPI's interface, nor "
                       "MPICH's, nor the standard one");
        return false;
    }
    clock_calibration_begin();
    actions_prepare();
    return true;
}

static void begin(void)
{
    world.host = read_host();
    clock_calibration_end();
    agreement_reach();
    notes_speak();
    report_path_choose();
    report_start();
    binding_observe();
    sites_start();
    slack_start();
    ledgers_start();
    counters_start();
    world.start_ticks = clock_ticks();
    struct interest interest = actions_start();
    keeper_start();
    measure_start(interest);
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
    measure_stop();
    counters_mark(end_ticks, self.mpi_ticks);
    binding_observe();
    keeper_freeze(end_ticks);

    ledgers_stop();
    slack_finish(&self.traffic);
    struct totals totals;
    bool together = report_totals(&totals, end_ticks);
    actions_stop(together ? &totals : NULL);
    counters_stop();
    keeper_stop();

    /* After this, no rank's keeper touches the file. */
    notes_settle();
    if (world.report_path && world.agreed)
        report_gather(together ? &totals : NULL, end_ticks);
    else if (world.report_path)
        live_report_update(end_ticks, NULL);
    own_close();
}
