#include "spank/client.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/client/own_options.h"
#include "common/util/parse.h"
#include "model/sched/step_shape.h"
#include "spank/core/config.h"

static bool is_srun(void)
{
    return spank_context() == S_CTX_LOCAL;
}

static bool starts_new_job(void)
{
    return !is_srun() || !(getenv("SLURM_JOB_ID") || own_option_is_set("jobid"));
}

void client_start(void)
{
    if (getenv("WEFT_INHERITED"))
        option_copies_remove(&own_environment);
    unsetenv(REQUEST_GIVEN_VARIABLE);
    if (starts_new_job()) {
        unsetenv(OFF_VARIABLE);
        unsetenv(AUTO_VARIABLE);
        unsetenv(WRITTEN_VARIABLE);
    }
    environment_withdraw(&own_environment, !starts_new_job());
    for (long component = 0; getenv(request_variable(component)); component++)
        unsetenv(request_variable(component));
}

void client_publish_options(const struct request *given)
{
    char text[REQUEST_TEXT_BYTES];
    request_encode(given, text);
    setenv(REQUEST_GIVEN_VARIABLE, text, 1);
}

static long srun_number(const char *name)
{
    const char *text = own_option_get(name);
    long number = 0;
    if (text)
        parse_long(text, 0, USHRT_MAX, &number, NULL);
    return number;
}

/* A value such as --cpu-bind=verbose sets no binding. */
static bool srun_binds(const char *name)
{
    static const char *const verbosity_only[] = {"v", "verbose", "q", "quiet", NULL};
    const char *value = own_option_get(name);
    int index;
    return own_option_is_set(name) &&
           !(value && parse_choice(value, verbosity_only, &index, NULL) == 0);
}

static long srun_flags(void)
{
    const char *hint = own_option_get("hint");
    bool one_thread = srun_number("threads-per-core") == 1 || srun_number("ntasks-per-core") == 1 ||
                      (hint && (strstr(hint, "nomultithread") || strstr(hint, "_bound")));
    bool counts_cpus = own_option_is_set("cpus-per-task") || own_option_is_set("exact") ||
                       (own_option_is_set("exclusive") && !starts_new_job());
    return (srun_binds("cpu-bind") ? OWN_CPU_BIND : 0) |
           (srun_binds("mem-bind") ? OWN_MEM_BIND : 0) | (one_thread ? ONE_THREAD_PER_CORE : 0) |
           (own_option_is_set("overcommit") ? OVERCOMMIT : 0) |
           (own_option_is_set("task-prolog") ? OWN_TASK_PROLOG : 0) |
           (counts_cpus ? OWN_CPU_COUNT : 0) | (starts_new_job() ? ONLY_STEP : 0);
}

/* A step that selects its lane from whole nodes must be allocated those whole nodes. With -c or
 * --exclusive, Slurm would confine it to a few adjacent cores, half of them in the other lane. An
 * explicit --exact, or --exclusive for a step within a job, is respected. */
static void widen_step(const struct job_options *options, struct request *request)
{
    bool new_job = starts_new_job();
    bool exclusive = own_option_is_set("exclusive");
    bool selects_lane =
        options->spread || (new_job ? options->stripe && exclusive : options->lane_chosen);
    struct written_job job;
    if (written_job_parse(getenv(WRITTEN_VARIABLE), &job))
        selects_lane = job.holds_whole_nodes && job_options_want_lane(options);
    if (!selects_lane || request->flags & OWN_CPU_BIND || own_option_is_set("exact") ||
        (exclusive && !new_job))
        return;
    own_option_reset("exact");
    /* For Slurm, two steps on the two lanes each use the whole nodes. */
    if (options->lane_chosen && !new_job)
        own_option_set("overlap", NULL);

    request->cpus_per_task = srun_number("cpus-per-task");
    if (!new_job || own_option_is_set("nodes") || own_option_is_set("ntasks-per-node")) {
        own_option_reset("cpus-per-task");
    } else if (request->cpus_per_task > 0) {
        /* Slurm counts this job's nodes from -c, so ask for each task's cores in both lanes. */
        char doubled[24];
        snprintf(doubled, sizeof doubled, "%ld", 2 * request->cpus_per_task);
        own_option_set("cpus-per-task", doubled);
    }
}

/* Otherwise the step would wait for cores and memory, or be confined to a few of the cores.
 * --mem=0 lets it use all of the job's memory, and takes none from the other steps. */
static void overlap_other_steps(void)
{
    own_option_reset("exact");
    own_option_reset("exclusive");
    own_option_reset("cpus-per-task");
    own_option_set("overlap", NULL);
    own_option_reset("mem-per-cpu");
    own_option_reset("mem-per-gpu");
    own_option_set("mem", "0");
}

void client_forward_filtered(spank_t spank)
{
    const char *text = getenv(FILTERED_BY_LUA_VARIABLE);
    if (text)
        spank_job_control_setenv(spank, FILTERED_VARIABLE, text, 1);
    unsetenv(FILTERED_BY_LUA_VARIABLE);
}

int client_submit(const struct request *given, struct errmsg *err)
{
    static long components_seen;
    long component =
        own_option_is_set("het-group") && is_srun() ? srun_number("het-group") : components_seen;
    components_seen++;
    unsetenv(REQUEST_GIVEN_VARIABLE);

    struct request request = {0};
    struct job_options options;
    if (request_read_variables(&request, &own_environment, err) < 0)
        return -1;
    request_override(&request, given);
    if (!starts_new_job() || getenv(OFF_VARIABLE))
        request_settle(&request, &own_environment);
    if (request_resolve(&request, &options, err) < 0)
        return -1;
    if (options.scavenge && starts_new_job())
        return error_set(err, "--scavenge is for a second step of a running job; give it to srun "
                              "inside sbatch or salloc");
    /* A step that the site measures by default needs srun's flags. */
    if (request_is_empty(&request) && component == 0 && !(is_srun() && plugin_config()->slack))
        return 0;

    if (is_srun()) {
        request.flags = srun_flags();
        if (options.scavenge)
            overlap_other_steps();
        else if (!plugin_config()->off)
            widen_step(&options, &request);
    }
    char text[REQUEST_TEXT_BYTES];
    request_encode(&request, text);
    setenv(request_variable(component), text, 1);
    /* salloc's shell runs on this host, where no slurmstepd sets the variables for its steps. */
    if (strcmp(program_invocation_short_name, "salloc") == 0 && component == 0)
        request_export(&request, &own_environment);
    return 0;
}
