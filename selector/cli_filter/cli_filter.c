/* cli_filter/weft: turns a request for compact nodes into one for lanes, inside srun and
 * salloc. These launch tasks and set variables from their own copy of the request, which job_submit
 * cannot change. */
#include "selector/compat/compat.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/job/request.h"
#include "common/util/array.h"
#include "model/sched/policy.h"
#include "selector/cli_filter/options.h"
#include "selector/cli_filter/step.h"
#include "selector/compat/running_slurm.h"
#include "selector/shared/filtered.h"

PLUGIN_EXPORT const char plugin_name[] = "Weft's reshaping of requests";
PLUGIN_EXPORT const char plugin_type[] = "cli_filter/weft";

PLUGIN_EXPORT int cli_filter_p_setup_defaults(slurm_opt_t *options, bool early);
PLUGIN_EXPORT int cli_filter_p_pre_submit(slurm_opt_t *options, int component);
PLUGIN_EXPORT void cli_filter_p_post_submit(int component, uint32_t job_id, uint32_t step_id);

#define SUFFIX_BYTES (sizeof FILTERED_WRITTEN + JOB_STATE_SHAPE_BYTES)

static bool components_seen;

/* Sets FILTERED_VARIABLE, replacing any value from an earlier component or an enclosing job.
 * `suffix` is one of those in filtered.h, or empty. */
static void send_request(slurm_opt_t *options, const struct request *request, const char *suffix,
                         int component)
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
    options->spank_job_env[at] = xstrdup_printf("%s%s%s", prefix, text, suffix);
}

/* salloc counts a task for each socket, core or thread that is requested, and one on each
 * node for --gpus-per-task. */
static long implied_tasks(const slurm_opt_t *options, const struct shape *shape)
{
    const int counts[] = {options->sockets_per_node, options->cores_per_socket,
                          options_use_one_thread(options) && options->ntasks_per_core != 1
                              ? 1
                              : options->threads_per_core};
    long tasks = options->gpus_per_task ? shape->min_nodes : 0;
    for (size_t i = 0; shape->max_nodes <= shape->min_nodes && i < ARRAY_LENGTH(counts); i++)
        if (counts[i] > 0 && counts[i] < NO_VAL16)
            tasks = MIN((tasks ? tasks : shape->min_nodes) * counts[i], INT_MAX - 1);
    return tasks;
}

/* Without a count, srun runs a task on each node or, with -c, as many as it finds CPUs for. Neither
 * more nodes nor the rest of a lane must mean more tasks. */
static void keep_task_count(slurm_opt_t *options, struct shape shape, char suffix[SUFFIX_BYTES])
{
    if ((options->distribution & SLURM_DIST_STATE_BASE) == SLURM_DIST_ARBITRARY ||
        getenv("SLURM_HOSTFILE"))
        return;
    if (shape.cpus_per_task)
        snprintf(suffix, SUFFIX_BYTES, FILTERED_UNCOUNTED);
    if (!options->nodelist && shape.max_nodes <= shape.min_nodes && !options->extra_set)
        shape.tasks = MAX(shape.min_nodes, 1);
    else if (!options->extra_set)
        shape.tasks_per_node = 1;
    options_write_shape(options, &shape);
}

static void reshape_job(slurm_opt_t *options, int component, struct request *request,
                        const struct job_options *weft, char suffix[SUFFIX_BYTES])
{
    enum job_layout layout = layout_asked(weft, options->shared == JOB_SHARED_NONE);
    if (layout == LAYOUT_COMPACT)
        return;
    struct shape shape = options_read_shape(options);
    shape.whole_sockets = weft->isolate;
    if (options_tasks_per_gpu(options))
        shape_apply_tasks_per_gpu(&shape, options_tasks_per_gpu(options));
    /* The SPANK plugin hides --cpus-per-task from Slurm next, so pass it on in the request. */
    if (options->srun_opt && layout == LAYOUT_SPREAD)
        request->cpus_per_task = shape.cpus_per_task;
    if (options->srun_opt && !shape_counts_tasks(&shape) && !options_tasks_per_gpu(options)) {
        keep_task_count(options, shape, suffix);
        return;
    }
    if (options_fix_nodes(options))
        return;
    /* The controller sees the request after sbatch has completed it, and the script too. But
     * sbatch would reject a list of twice as many nodes as the job has. */
    if (options->sbatch_opt && component == 0 && !options->nodelist) {
        snprintf(suffix, SUFFIX_BYTES, FILTERED_UNDOUBLED);
        return;
    }

    if (!shape_counts_tasks(&shape))
        shape.tasks = implied_tasks(options, &shape);
    shape_format(&shape, stpcpy(suffix, FILTERED_WRITTEN));
    /* The partition may give a spread job whole nodes anyway. */
    shape.whole_nodes = layout == LAYOUT_SPREAD;
    long written_nodes = shape.min_nodes;
    shape_double(&shape);
    options_write_shape(options, &shape);
    if (options->srun_opt && shape.min_nodes > written_nodes)
        options_divide_gpus(options, &shape);
    /* A minimum of one node and no maximum tells the SPANK plugin that the controller chooses the
     * number of nodes. */
    if (request->cpus_per_task && !options->nodes_set) {
        slurm_option_set(options, "nodes", "1", false);
        options->max_nodes = 0;
    }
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

/* A job that nothing reshapes would not fit a lane, so it runs as under weft_off. */
static int ignore_options(const char *cause)
{
    struct request request = {0};
    request_read_variables(&request, &own_environment, NULL);
    if (request_is_empty(&request) && !getenv(REQUEST_GIVEN_VARIABLE))
        return SLURM_SUCCESS;
    fprintf(stderr, "weft: options ignored: %s\n", cause);
    setenv(OFF_VARIABLE, "1", 1);
    return SLURM_SUCCESS;
}

int cli_filter_p_pre_submit(slurm_opt_t *options, int component)
{
    if (running_slurm_mismatch())
        return ignore_options(running_slurm_mismatch());

    struct request request = {0}, given = {0};
    struct job_options weft = {0};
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
    if (status == 0)
        status = request_resolve(&request, &weft, &err);

    if (status < 0 || (is_step(options) && step_reshape(options, component, &weft, &err) < 0)) {
        fprintf(stderr, "weft: %s\n", err.text);
        return SLURM_ERROR;
    }
    if (is_step(options))
        return SLURM_SUCCESS;

    char suffix[SUFFIX_BYTES] = "";
    reshape_job(options, component, &request, &weft, suffix);
    send_request(options, &request, suffix, component);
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
