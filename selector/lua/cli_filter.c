/* What cli_filter.lua calls: reshapes jobs and steps inside srun, sbatch and salloc. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/client/own_options.h"
#include "common/util/array.h"
#include "common/util/parse.h"
#include "model/affinity/lanes.h"
#include "model/submit/client_job.h"
#include "model/submit/client_step.h"
#include "selector/lua/lua_api.h"
#include "selector/lua/options.h"

/* The job's own --gres. Its steps would otherwise inherit the class's resource too, of which there
 * is one, and could not run side by side. */
#define GRES_VARIABLE "SLURM_WEFT_GRES"
/* The controller cannot set WRITTEN_VARIABLE for salloc, so srun derives it from this: the CPUs of
 * a task, the layout, whether the job was exclusive, and the written shape. */
#define SALLOC_VARIABLE "SLURM_WEFT_SALLOC"

/* Jobs */

/* These need something that only the select plugin does. */
static int check_supported(const struct client_options *options, const struct job_options *weft,
                           enum job_layout layout, struct errmsg *err)
{
    const char *option = weft->isolate                                  ? "--isolate"
                         : layout == LAYOUT_STRIPE && weft->lane_chosen ? "the lane's number"
                         : options->shape.overcommit                    ? "--overcommit"
                                                                        : NULL;
    if (option)
        return error_set(err, "cannot use lanes with %s on this cluster; leave that out", option);
    if (options->command != CLIENT_SRUN && !shape_counts_tasks(&options->shape) &&
        !options->tasks_per_gpu)
        return error_set(err, "cannot use lanes without a number of tasks on this cluster; give "
                              "--ntasks or --ntasks-per-node");
    return 0;
}

static void export_for_salloc(const struct client_options *options, const struct shape *written,
                              enum job_layout layout)
{
    char shape[JOB_STATE_SHAPE_BYTES], text[sizeof shape + 32];
    shape_format(written, shape);
    snprintf(text, sizeof text, "%ld+%d+%d:%s", written->cpus_per_task, layout == LAYOUT_SPREAD,
             options->exclusive, shape);
    setenv(SALLOC_VARIABLE, text, 1);
}

static int filter_job(struct client_options *options, const struct job_options *weft,
                      struct filtered *filtered, struct errmsg *err)
{
    enum job_layout layout = layout_asked(weft, options->exclusive);
    if (options->component == 0) {
        unsetenv(GRES_VARIABLE);
        unsetenv(SALLOC_VARIABLE);
    }
    if (layout != LAYOUT_COMPACT) {
        if (check_supported(options, weft, layout, err) < 0)
            return -1;
        /* job_submit.lua can give a job a total number of tasks only if it has one already. */
        struct shape written = options->shape;
        written.tasks = shape_task_count(&written);
        if (options->command == CLIENT_SBATCH)
            client_write_shape(options, &written);
        if (options->command == CLIENT_SALLOC && options->component == 0)
            export_for_salloc(options, &written, layout);
        if (layout == LAYOUT_STRIPE && options->component == 0)
            setenv(GRES_VARIABLE, own_option_is_set("gres") ? own_option_get("gres") : "none", 1);
    }
    /* A later component must replace the first one's request. */
    if (layout == LAYOUT_COMPACT && options->component == 0)
        return 0;
    client_reshape_job(options, weft, filtered);
    char text[FILTERED_TEXT_BYTES];
    filtered_encode(filtered, text);
    setenv(FILTERED_BY_LUA_VARIABLE, text, 1);
    return 0;
}

/* Steps */

static void derive_written_job(void)
{
    const char *text = getenv(SALLOC_VARIABLE), *colon = text ? strchr(text, ':') : NULL;
    struct shape written;
    long spread, exclusive;
    const struct shape_number numbers[] = {
        {&written.cpus_per_task, UINT16_MAX}, {&spread, 2}, {&exclusive, 2}};
    struct job_lanes held = client_read_lanes(getenv("SLURM_JOB_CPUS_PER_NODE"), 1);
    if (!colon || held.nodes == 0 || !shape_parse(colon + 1, &written) ||
        !shape_parse_numbers(text, numbers, ARRAY_LENGTH(numbers)))
        return;
    written.whole_nodes = exclusive;
    struct written_job job =
        written_job_of(&written, held.nodes, held.most_cpus * (spread ? 1 : LANE_COUNT), 1);
    job.holds_whole_nodes = spread;
    char value[WRITTEN_JOB_BYTES];
    written_job_format(&job, value);
    setenv(WRITTEN_VARIABLE, value, 1);
}

static int filter_step(struct client_options *options, const struct job_options *weft,
                       struct errmsg *message)
{
    const char *gres = getenv(GRES_VARIABLE);
    if (gres && !own_option_is_set("gres") && !options->gpus && !options->gpus_by_other_option &&
        !options->tasks_per_gpu && !getenv("SLURM_HET_SIZE"))
        own_option_set("gres", gres);
    derive_written_job();
    return client_reshape_step(options, weft, message);
}

/* Takes the command's name and the component. Returns "accepted" or "refused" with a message for
 * the user, or "failed" with one for the log. */
LUA_EXPORT int weft_cli_filter(lua_State *lua);

int weft_cli_filter(lua_State *lua)
{
    static const char *const commands[] = {"salloc", "sbatch", "srun", NULL};
    const char *name = argument_text(lua, 1), *component = argument_text(lua, 2);
    int command;
    if (!name || !component || parse_choice(name, commands, &command, NULL) < 0)
        return push_outcome(lua, "accepted", "");
    if (!own_options_are_available())
        return push_outcome(lua, "failed", "this Slurm does not export its option functions");

    struct client_options options =
        options_read_by_name((enum client_command)command, (int)strtol(component, NULL, 10));
    struct filtered filtered = {0};
    struct job_options weft;
    struct errmsg message = {""};
    int status = client_read_request(&options, &filtered.request, &weft, &message);
    if (status == 0)
        status = options.is_step ? filter_step(&options, &weft, &message)
                                 : filter_job(&options, &weft, &filtered, &message);
    return push_outcome(lua, status < 0 ? "refused" : "accepted", message.text);
}

/* sbatch exports a component's SPANK options for the job's steps. Unset them, or it would read them
 * back as options of the next component. */
LUA_EXPORT int weft_next_component(lua_State *lua);

int weft_next_component(lua_State *lua)
{
    (void)lua;
    for (int id = 0; id < OPTION_COUNT; id++) {
        char name[OPTION_COPY_BYTES];
        option_copy_name(name, "SLURM_SPANK_", id);
        unsetenv(name);
    }
    return 0;
}
