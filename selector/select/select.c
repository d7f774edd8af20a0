/* select/cons_tres_weft: the installed cons_tres, with lanes.
 *
 * Every call is forwarded to cons_tres. In slurmctld, the controller module is also notified of
 * some calls, and takes over select_p_job_test().
 */
#include "selector/shared/controller.h"

#include "common/util/array.h"

PLUGIN_EXPORT const char plugin_name[] = "Weft's lanes over cons_tres";
PLUGIN_EXPORT const char plugin_type[] = "select/cons_tres_weft";
PLUGIN_EXPORT const uint32_t plugin_id = WEFT_SELECT_PLUGIN_ID;
PLUGIN_EXPORT const uint32_t plugin_version = SLURM_VERSION_NUMBER;

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of declarations */
#define EACH_FUNCTION(X) EACH_WRAPPED_FUNCTION(X) EACH_FORWARDED_FUNCTION(X)
#define DECLARE(result, name, parameters, arguments)                                               \
    PLUGIN_EXPORT result select_p_##name parameters;
#define MEMBER(result, name, parameters, arguments) result(*name) parameters;
#define SYMBOL(result, name, parameters, arguments) "select_p_" #name,
#define FORWARD(result, name, parameters, arguments)                                               \
    result select_p_##name parameters                                                              \
    {                                                                                              \
        return stock.name arguments;                                                               \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

PLUGIN_EXPORT int init(void);
PLUGIN_EXPORT int fini(void);
EACH_FUNCTION(DECLARE)

static struct {
    EACH_FUNCTION(MEMBER)
} stock;
static plugin_handle_t stock_plugin;
static const struct controller *controller;

int init(void)
{
    const char *symbols[] = {EACH_FUNCTION(SYMBOL)};
    stock_plugin =
        plugin_load_and_link("select/cons_tres", ARRAY_LENGTH(symbols), symbols, (void **)&stock);
    if (stock_plugin != PLUGIN_INVALID_HANDLE)
        return SLURM_SUCCESS;
    error("weft: failed to load select/cons_tres; PluginDir must also list Slurm's own plugins");
    return SLURM_ERROR;
}

int fini(void)
{
    if (controller)
        controller->stop();
    controller = NULL;
    plugin_unload(stock_plugin);
    return SLURM_SUCCESS;
}

/* If the module fails to load, cons_tres schedules the jobs alone. */
static void load_controller(void)
{
    const char *cause;
    const struct controller *found = controller_find(plugin_type, RTLD_NOW, &cause);
    if (!found)
        error("weft: lane allocation disabled: %s", cause);
    else if (found->start(stock_plugin) == SLURM_SUCCESS)
        controller = found;
}

/* Only slurmctld calls this, and only in the plugin that SelectType names. */
int select_p_node_init(void)
{
    int status = stock.node_init();
    if (!controller)
        load_controller();
    if (controller)
        controller->nodes_loaded();
    return status;
}

int select_p_reconfigure(void)
{
    int status = stock.reconfigure();
    if (controller)
        controller->configured();
    return status;
}

#if SELECT_SAVES_STATE
int select_p_state_save(char *dir)
{
    if (controller)
        controller->saves_state();
    return stock.state_save(dir);
}
#endif

int select_p_job_test(JOB_TEST_PARAMETERS)
{
    struct job_test test = {job,         nodes,     min_nodes,
                            max_nodes,   req_nodes, mode,
                            preemptable, preempted, .excluded = excluded WILL_RUN(will_run)};
    return controller ? controller->test(&test)
                      : stock.job_test(JOB_TEST_ARGUMENTS(&test, excluded));
}

/* Calls the module's hook after cons_tres has returned `status`, and evaluates to that status. */
#define NOTIFY(status, hook, job) notify(status, controller ? controller->hook : NULL, job)

static int notify(int status, void (*hook)(job_record_t *job), job_record_t *job)
{
    if (hook)
        hook(job);
    return status;
}

int select_p_job_begin(job_record_t *job)
{
    return NOTIFY(stock.job_begin(job), job_begins, job);
}

int select_p_select_nodeinfo_set(job_record_t *job)
{
    return NOTIFY(stock.select_nodeinfo_set(job), job_runs, job);
}

int select_p_job_expand(job_record_t *from, job_record_t *to)
{
    return NOTIFY(NOTIFY(stock.job_expand(from, to), job_runs, from), job_runs, to);
}

int select_p_job_resized(job_record_t *job, node_record_t *node)
{
    return NOTIFY(stock.job_resized(job, node), job_runs, job);
}

int select_p_job_suspend(job_record_t *job, bool indefinitely)
{
    int status = stock.job_suspend(job, indefinitely);
    return status == SLURM_SUCCESS ? NOTIFY(status, job_pauses, job) : status;
}

int select_p_job_resume(job_record_t *job, bool indefinitely)
{
    int status = stock.job_resume(job, indefinitely);
    return status == SLURM_SUCCESS ? NOTIFY(status, job_resumes, job) : status;
}

int select_p_job_fini(job_record_t *job)
{
    return NOTIFY(stock.job_fini(job), job_ends, job);
}

EACH_FORWARDED_FUNCTION(FORWARD)
