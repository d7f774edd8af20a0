/* select/cons_tres_weft: the installed cons_tres, with lanes.
 *
 * Every call reaches cons_tres. In slurmctld, the controller module is also notified of some calls,
 * and takes over select_p_job_test(). Under a Slurm that the plugin was not built for, it is
 * cons_tres and nothing more.
 */
#include "selector/shared/controller.h"

#include "common/util/array.h"
#include "selector/compat/running_slurm.h"

/* Slurm saves the id in its job state, so it must never change. From 25.05, Slurm requires the id
 * of cons_tres. */
#define OWN_PLUGIN_ID 187
#define CONS_TRES_PLUGIN_ID 109

PLUGIN_EXPORT const char plugin_name[] = "Weft's lanes over cons_tres";
PLUGIN_EXPORT const char plugin_type[] = "select/cons_tres_weft";
PLUGIN_EXPORT uint32_t plugin_id = OWN_PLUGIN_ID;

PLUGIN_EXPORT int init(void);
PLUGIN_EXPORT int fini(void);

/* The functions that Weft adds to, as X(result, name, parameters) for select_p_NAME. Those that
 * this release of Slurm lacks are never called. */
#define EACH_WRAPPED_FUNCTION(X)                                                                   \
    X(int, node_init, (void))                                                                      \
    X(int, reconfigure, (void))                                                                    \
    X(int, state_save, (char *dir))                                                                \
    X(int, job_test, (JOB_TEST_PARAMETERS))                                                        \
    X(int, job_begin, (job_record_t * job))                                                        \
    X(int, select_nodeinfo_set, (job_record_t * job))                                              \
    X(int, job_expand, (job_record_t * from, job_record_t * to))                                   \
    X(int, job_resized, (job_record_t * job, node_record_t * node))                                \
    X(void, job_mem_reduce, (job_record_t * job))                                                  \
    X(int, job_suspend, (job_record_t * job, bool indefinitely))                                   \
    X(int, job_resume, (job_record_t * job, bool indefinitely))                                    \
    X(int, job_fini, (job_record_t * job))

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are parts of a declaration */
#define MEMBER(result, name, parameters) result(*name) parameters;
#define SYMBOL(result, name, parameters) "select_p_" #name,

static struct {
    EACH_WRAPPED_FUNCTION(MEMBER)
} stock;
static plugin_handle_t stock_plugin;
static const struct controller *controller;

int init(void)
{
    if (running_slurm_version() >= SLURM_VERSION_NUM(25, 5, 0))
        plugin_id = CONS_TRES_PLUGIN_ID;
    stock_plugin = plugin_load_and_link("select/cons_tres", 0, NULL, NULL);
    if (stock_plugin == PLUGIN_INVALID_HANDLE) {
        error(
            "weft: failed to load select/cons_tres; PluginDir must also list Slurm's own plugins");
        return SLURM_ERROR;
    }
    const char *symbols[] = {EACH_WRAPPED_FUNCTION(SYMBOL)};
    plugin_get_syms(stock_plugin, ARRAY_LENGTH(symbols), symbols, (void **)&stock);
    return SLURM_SUCCESS;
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
static int wrap_node_init(void)
{
    int status = stock.node_init();
    if (!controller)
        load_controller();
    if (controller)
        controller->nodes_loaded();
    return status;
}

static int wrap_reconfigure(void)
{
    int status = stock.reconfigure();
    if (controller)
        controller->configured();
    return status;
}

static int wrap_state_save(char *dir)
{
    if (controller)
        controller->saves_state();
    return stock.state_save(dir);
}

static int wrap_job_test(JOB_TEST_PARAMETERS)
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

static int wrap_job_begin(job_record_t *job)
{
    return NOTIFY(stock.job_begin(job), job_begins, job);
}

static int wrap_select_nodeinfo_set(job_record_t *job)
{
    return NOTIFY(stock.select_nodeinfo_set(job), job_runs, job);
}

static int wrap_job_expand(job_record_t *from, job_record_t *to)
{
    return NOTIFY(NOTIFY(stock.job_expand(from, to), job_runs, from), job_runs, to);
}

static int wrap_job_resized(job_record_t *job, node_record_t *node)
{
    return NOTIFY(stock.job_resized(job, node), job_runs, job);
}

static void wrap_job_mem_reduce(job_record_t *job)
{
    stock.job_mem_reduce(job);
    NOTIFY(SLURM_SUCCESS, job_frees_memory, job);
}

static int wrap_job_suspend(job_record_t *job, bool indefinitely)
{
    int status = stock.job_suspend(job, indefinitely);
    return status == SLURM_SUCCESS ? NOTIFY(status, job_pauses, job) : status;
}

static int wrap_job_resume(job_record_t *job, bool indefinitely)
{
    int status = stock.job_resume(job, indefinitely);
    return status == SLURM_SUCCESS ? NOTIFY(status, job_resumes, job) : status;
}

static int wrap_job_fini(job_record_t *job)
{
    return NOTIFY(stock.job_fini(job), job_ends, job);
}

/* Each select_p_NAME is an indirect function, which is resolved when Slurm looks it up, after
 * init(). Slurm then calls cons_tres's own function directly, whatever its parameters are in that
 * release, unless there is a wrapper. */

typedef void any_function(void);

static any_function *resolve(const char *symbol, any_function *wrapper)
{
    return wrapper && !running_slurm_mismatch() ? wrapper
                                                : (any_function *)dlsym(stock_plugin, symbol);
}

#define EXPORT(name, wrapper)                                                                      \
    __attribute__((used)) static any_function *resolve_##name(void)                                \
    {                                                                                              \
        return resolve("select_p_" #name, (any_function *)(wrapper));                              \
    }                                                                                              \
    PLUGIN_EXPORT void select_p_##name(void) __attribute__((ifunc("resolve_" #name)));
#define EXPORT_WRAPPED(result, name, parameters) EXPORT(name, wrap_##name)
#define EXPORT_STOCK(name) EXPORT(name, NULL)

EACH_WRAPPED_FUNCTION(EXPORT_WRAPPED)

EXPORT_STOCK(job_ready)
EXPORT_STOCK(select_nodeinfo_set_all)

/* Until 24.11 */
EXPORT_STOCK(get_info_from_plugin)
EXPORT_STOCK(job_init)
EXPORT_STOCK(select_jobinfo_alloc)
EXPORT_STOCK(select_jobinfo_copy)
EXPORT_STOCK(select_jobinfo_free)
EXPORT_STOCK(select_jobinfo_get)
EXPORT_STOCK(select_jobinfo_pack)
EXPORT_STOCK(select_jobinfo_set)
EXPORT_STOCK(select_jobinfo_unpack)
EXPORT_STOCK(select_nodeinfo_alloc)
EXPORT_STOCK(select_nodeinfo_free)
EXPORT_STOCK(select_nodeinfo_get)
EXPORT_STOCK(select_nodeinfo_pack)
EXPORT_STOCK(select_nodeinfo_unpack)
EXPORT_STOCK(state_restore)
EXPORT_STOCK(step_finish)
EXPORT_STOCK(step_pick_nodes)
EXPORT_STOCK(step_start)

/* Until 23.02 */
EXPORT_STOCK(resv_test)

/* Until 22.05 */
EXPORT_STOCK(job_signal)
EXPORT_STOCK(select_jobinfo_sprint)
EXPORT_STOCK(select_jobinfo_xstrdup)
EXPORT_STOCK(update_node_config)
