/* cli_filter/weft: turns a request for compact nodes into one for lanes, inside srun, sbatch and
 * salloc. These launch tasks and set variables from their own copy of the request, which job_submit
 * cannot change. */
#include "selector/compat/compat.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/job/request.h"
#include "model/affinity/lanes.h"
#include "model/sched/policy.h"
#include "model/sched/shape.h"
#include "selector/shared/filtered.h"

PLUGIN_EXPORT const char plugin_name[] = "Weft's reshaping of requests";
PLUGIN_EXPORT const char plugin_type[] = "cli_filter/weft";
PLUGIN_EXPORT const uint32_t plugin_version = SLURM_VERSION_NUMBER;

PLUGIN_EXPORT int cli_filter_p_setup_defaults(slurm_opt_t *options, bool early);
PLUGIN_EXPORT int cli_filter_p_pre_submit(slurm_opt_t *options, int component);
PLUGIN_EXPORT void cli_filter_p_post_submit(int component, uint32_t job_id, uint32_t step_id);

static bool components_seen;

/* Slurm's options */

static long given_or_zero(int value)
{
    return value > 0 && value < NO_VAL16 ? value : 0;
}

static struct shape read_shape(const slurm_opt_t *options)
{
    return (struct shape){
        .min_nodes = options->nodes_set ? options->min_nodes : 0,
        .max_nodes = options->nodes_set ? options->max_nodes : 0,
        .tasks = options->ntasks_set ? options->ntasks : 0,
        .tasks_per_node = given_or_zero(options->ntasks_per_node),
        .tasks_per_socket = given_or_zero(options->ntasks_per_socket),
        .cpus_per_task = options->cpus_set ? options->cpus_per_task : 0,
        .min_cpus_per_node = given_or_zero(options->pn_min_cpus),
        .memory_per_node_mb =
            options->pn_min_memory < MEM_PER_CPU ? (long)options->pn_min_memory : 0,
        .overcommit = options->overcommit,
    };
}

static void set_number(slurm_opt_t *options, const char *name, long before, long after)
{
    char text[24];
    snprintf(text, sizeof text, "%ld", after);
    if (after == before)
        return;
    if (after)
        slurm_option_set(options, name, text, false);
    else
        slurm_option_reset(options, name);
}

static void write_shape(slurm_opt_t *options, const struct shape *shape)
{
    struct shape before = read_shape(options);
    if (shape->min_nodes != before.min_nodes || shape->max_nodes != before.max_nodes) {
        char range[48];
        snprintf(range, sizeof range, "%ld-%ld", shape->min_nodes,
                 MAX(shape->min_nodes, shape->max_nodes));
        slurm_option_set(options, "nodes", range, false);
    }
    set_number(options, "ntasks", before.tasks, shape->tasks);
    set_number(options, "ntasks-per-node", before.tasks_per_node, shape->tasks_per_node);
    set_number(options, "ntasks-per-socket", before.tasks_per_socket, shape->tasks_per_socket);
    set_number(options, "mincpus", before.min_cpus_per_node, shape->min_cpus_per_node);
    set_number(options, "mem", before.memory_per_node_mb, shape->memory_per_node_mb);
}

/* Sets FILTERED_VARIABLE, replacing any value from an earlier component or an enclosing job.
 * `written` is NULL unless the controller may restore that shape. */
static void send_request(slurm_opt_t *options, const struct request *request,
                         const struct shape *written, int component)
{
    static const char prefix[] = FILTERED_VARIABLE "=";
    int at = 0;
    while (at < options->spank_job_env_size &&
           strncmp(options->spank_job_env[at], prefix, strlen(prefix)) != 0)
        at++;
    if (at < options->spank_job_env_size)
        xfree(options->spank_job_env[at]);
    else if (request_is_empty(request) && component == 0 && !getenv(OFF_VARIABLE))
        return;
    else
        xrecalloc(options->spank_job_env, ++options->spank_job_env_size, sizeof(char *));

    char text[REQUEST_TEXT_BYTES];
    request_encode(request, text);
    options->spank_job_env[at] = xstrdup_printf("%s%s", prefix, text);
    if (written) {
        shape_format(written, text);
        xstrfmtcat(options->spank_job_env[at], FILTERED_WRITTEN "%s", text);
    }
}

/* Jobs and steps */

/* Whether the user has listed the nodes, or the node of each task. */
static bool nodes_are_fixed(const slurm_opt_t *options)
{
    return (options->distribution & SLURM_DIST_STATE_BASE) == SLURM_DIST_ARBITRARY ||
           options->nodefile || getenv("SLURM_HOSTFILE") ||
           (options->nodelist && !options->nodes_set);
}

static void reshape_job(slurm_opt_t *options, struct request *request, enum job_layout layout,
                        bool isolate)
{
    struct shape shape = read_shape(options);
    shape.whole_sockets = isolate;
    /* The SPANK plugin hides --cpus-per-task from Slurm next, so pass it on in the request. */
    if (options->srun_opt && layout == LAYOUT_SPREAD)
        request->cpus_per_task = shape.cpus_per_task;
    /* srun would run one task on each node, and more nodes must not mean more tasks. */
    bool counts_tasks = shape.tasks || shape.tasks_per_node || options->ntasks_per_gpu > 0;
    if (nodes_are_fixed(options) || (options->srun_opt && !counts_tasks))
        return;
    shape_double(&shape);
    write_shape(options, &shape);
    /* A minimum of one node and no maximum tells the SPANK plugin that the controller chooses the
     * number of nodes. */
    if (request->cpus_per_task && !options->nodes_set) {
        slurm_option_set(options, "nodes", "1", false);
        options->max_nodes = 0;
    }
}

static long getenv_number(const char *variable)
{
    const char *text = getenv(variable);
    return text ? strtol(text, NULL, 10) : 0;
}

/* A script written for compact nodes may repeat the compact node count in its steps. */
static void reshape_step(slurm_opt_t *options, const struct job_options *weft)
{
    bool names_nodes = slurm_option_set_by_cli(options, 'N');
    bool names_tasks_per_node = slurm_option_set_by_cli(options, LONG_OPT_NTASKSPERNODE);
    if (!(names_nodes || names_tasks_per_node) || weft->lane_chosen || nodes_are_fixed(options) ||
        getenv("SLURM_HET_SIZE"))
        return;

    struct shape shape = read_shape(options);
    shape.whole_sockets = weft->isolate;
    long job_nodes = getenv_number("SLURM_JOB_NUM_NODES");
    long lane_cpus = getenv_number("SLURM_JOB_CPUS_PER_NODE") / (weft->spread ? LANE_COUNT : 1);
    if (!names_nodes)
        shape.min_nodes = shape.max_nodes = 0;
    /* Values inherited from the job have been scaled for a lane already. */
    if (!names_tasks_per_node)
        shape.tasks_per_node = 0;
    if (!slurm_option_set_by_cli(options, LONG_OPT_MEM))
        shape.memory_per_node_mb = 0;
    if (!shape_double_step(&shape, job_nodes, lane_cpus))
        return;
    if (!shape.memory_per_node_mb)
        shape.memory_per_node_mb = read_shape(options).memory_per_node_mb;
    write_shape(options, &shape);
}

static bool is_step(const slurm_opt_t *options)
{
    return options->srun_opt && (options->srun_opt->jobid != NO_VAL || getenv("SLURM_JOB_ID"));
}

static bool weft_is_off(void)
{
    struct policy policy;
    policy_parse(slurm_conf.sched_params, &policy, NULL);
    return policy.off;
}

int cli_filter_p_pre_submit(slurm_opt_t *options, int component)
{
    struct request request = {0}, given = {0};
    struct job_options weft;
    struct errmsg err;
    const char *text = getenv(REQUEST_GIVEN_VARIABLE);
    int status = request_read_variables(&request, &own_environment, &err);
    if (status == 0 && text)
        status = request_decode(&given, text, &err);
    request_override(&request, &given);
    /* The SPANK plugin, the controller and the nodes all go by this variable. */
    if (!is_step(options) && weft_is_off())
        setenv(OFF_VARIABLE, "1", 1);
    if (is_step(options) || getenv(OFF_VARIABLE))
        request_settle(&request, &own_environment);
    if (status < 0 || request_resolve(&request, &weft, &err) < 0) {
        fprintf(stderr, "weft: %s\n", err.text);
        return SLURM_ERROR;
    }

    if (is_step(options)) {
        if (job_options_want_lane(&weft))
            reshape_step(options, &weft);
        return SLURM_SUCCESS;
    }
    enum job_layout layout = layout_asked(&weft, options->shared == JOB_SHARED_NONE);
    struct shape written = read_shape(options);
    if (layout != LAYOUT_COMPACT)
        reshape_job(options, &request, layout, weft.isolate);
    /* srun and salloc go on using the doubled shape, so the controller must keep it too. */
    bool restorable = layout != LAYOUT_COMPACT && options->sbatch_opt;
    send_request(options, &request, restorable ? &written : NULL, component);
    components_seen = true;
    return SLURM_SUCCESS;
}

/* sbatch exports a component's SPANK options for the job's steps. Unset them, or it would read them
 * back as options of the next component. */
int cli_filter_p_setup_defaults(slurm_opt_t *options, bool early)
{
    (void)options, (void)early;
    for (int id = 0; components_seen && id < OPTION_COUNT; id++) {
        char name[OPTION_COPY_BYTES];
        option_copy_name(name, "SLURM_SPANK_", id);
        unsetenv(name);
    }
    return SLURM_SUCCESS;
}

void cli_filter_p_post_submit(int component, uint32_t job_id, uint32_t step_id)
{
    (void)component, (void)job_id, (void)step_id;
}
