#include "selector/cli_filter/options.h"

#include <stdlib.h>

#include "model/submit/tres.h"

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
        .gpus = tres_option_gpu_count(options->gpus),
        .gpus_per_task = tres_option_gpu_count(options->gpus_per_task),
        .overcommit = options->overcommit,
    };
}

static bool packs_nodes(const slurm_opt_t *options)
{
    return options->distribution & SLURM_DIST_PACK_NODES ||
           (slurm_conf.select_type_param & CR_PACK_NODES &&
            !(options->distribution & SLURM_DIST_NO_PACK_NODES));
}

static void set_option(const char *name, const char *value, void *options)
{
    if (value)
        slurm_option_set(options, name, value, false);
    else
        slurm_option_reset(options, name);
}

struct client_options options_read(slurm_opt_t *options, int component)
{
    const srun_opt_t *srun = options->srun_opt;
    return (struct client_options){
        .command = srun                  ? CLIENT_SRUN
                   : options->sbatch_opt ? CLIENT_SBATCH
                                         : CLIENT_SALLOC,
        .component = component,
        .is_step = srun && (srun->jobid != NO_VAL || getenv("SLURM_JOB_ID")),
        .since_23_02 = SLURM_IS_AT_LEAST(23, 2),
        .shape = read_shape(options),
        .typed = {.nodes = slurm_option_set_by_cli(options, 'N'),
                  .tasks = slurm_option_set_by_cli(options, 'n'),
                  .tasks_per_node = slurm_option_set_by_cli(options, LONG_OPT_NTASKSPERNODE),
                  .memory = slurm_option_set_by_cli(options, LONG_OPT_MEM)},
        .sockets_per_node = given_or_zero(options->sockets_per_node),
        .cores_per_socket = given_or_zero(options->cores_per_socket),
        .threads_per_core = given_or_zero(options->threads_per_core),
        .tasks_per_core = given_or_zero(options->ntasks_per_core),
        .tasks_per_gpu = given_or_zero(options->ntasks_per_gpu),
        .relative = srun ? given_or_zero(srun->relative) : 0,
        .hint = options->hint,
        .gpus = options->gpus,
        .gpus_by_other_option =
            options->gpus_per_node || options->gpus_per_task || options->gpus_per_socket,
        .exclusive = options->shared == JOB_SHARED_NONE,
        .interactive = srun && srun->interactive,
        .packs_nodes = packs_nodes(options),
        .extra_node_info = options->extra_set,
        .lists_nodes = options->nodelist,
        .has_node_file = options->nodefile,
        .excludes_nodes = options->exclude,
        .arbitrary = (options->distribution & SLURM_DIST_STATE_BASE) == SLURM_DIST_ARBITRARY,
        .env = &own_environment,
        .set = set_option,
        .context = options,
    };
}
