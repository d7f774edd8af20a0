#include "selector/lua/options.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "common/client/own_options.h"
#include "common/util/array.h"
#include "model/submit/tres.h"
#include "selector/lua/lua_api.h"

static long number(const char *name)
{
    const char *text = own_option_get(name);
    return text ? MIN(MAX(strtol(text, NULL, 10), 0), INT_MAX) : 0;
}

static bool mentions(const char *name, const char *word)
{
    const char *text = own_option_get(name);
    return text && strcasestr(text, word);
}

/* Slurm prints it as a number and a unit, such as "4G". */
static long memory_mb(void)
{
    static const char units[] = "MGTP";
    const char *text = own_option_get("mem");
    char *end;
    long amount = text ? strtol(text, &end, 10) : 0;
    const char *unit = amount > 0 && *end ? strchr(units, *end) : NULL;
    return unit ? amount << (10 * (unit - units)) : MAX(amount, 0);
}

static struct shape read_shape(void)
{
    const char *nodes = own_option_get("nodes"), *dash = nodes ? strchr(nodes, '-') : NULL;
    return (struct shape){
        .min_nodes = number("nodes"),
        .max_nodes = dash ? strtol(dash + 1, NULL, 10) : number("nodes"),
        .tasks = number("ntasks"),
        .tasks_per_node = number("ntasks-per-node"),
        .tasks_per_socket = number("ntasks-per-socket"),
        .cpus_per_task = number("cpus-per-task"),
        .min_cpus_per_node = number("mincpus"),
        .memory_per_node_mb = memory_mb(),
        .gpus = tres_option_gpu_count(own_option_get("gpus")),
        .gpus_per_task = tres_option_gpu_count(own_option_get("gpus-per-task")),
        .overcommit = own_option_is_set("overcommit"),
    };
}

static void set_option(const char *name, const char *value, void *context)
{
    (void)context;
    if (value)
        own_option_set(name, value);
    else
        own_option_reset(name);
}

struct client_options options_read_by_name(enum client_command command, int component)
{
    return (struct client_options){
        .command = command,
        .component = component,
        .is_step = command == CLIENT_SRUN && (own_option_is_set("jobid") || getenv("SLURM_JOB_ID")),
        .since_23_02 = BUILT_SINCE("23.02"),
        .shape = read_shape(),
        .typed = {.nodes = own_option_is_typed("nodes"),
                  .tasks = own_option_is_typed("ntasks"),
                  .tasks_per_node = own_option_is_typed("ntasks-per-node"),
                  .memory = own_option_is_typed("mem")},
        .sockets_per_node = number("sockets-per-node"),
        .cores_per_socket = number("cores-per-socket"),
        .threads_per_core = number("threads-per-core"),
        .tasks_per_core = number("ntasks-per-core"),
        .tasks_per_gpu = number("ntasks-per-gpu"),
        .relative = number("relative"),
        .hint = own_option_get("hint"),
        .gpus = own_option_get("gpus"),
        .gpus_by_other_option = own_option_is_set("gpus-per-node") ||
                                own_option_is_set("gpus-per-task") ||
                                own_option_is_set("gpus-per-socket"),
        .exclusive = mentions("exclusive", "exclusive") || mentions("exclusive", "allocation"),
        .interactive = own_option_is_set("interactive"),
        .packs_nodes = mentions("distribution", ",pack"),
        .extra_node_info = own_option_is_set("extra-node-info"),
        .lists_nodes = own_option_is_set("nodelist"),
        .has_node_file = own_option_is_set("nodefile"),
        .excludes_nodes = own_option_is_set("exclude"),
        .arbitrary = mentions("distribution", "arbitrary"),
        .env = &own_environment,
        .set = set_option,
    };
}
