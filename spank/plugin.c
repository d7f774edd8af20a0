/* The SPANK plugin's entry points. None returns an error on a compute node, because under sbatch
 * that would drain the node. */
#include <stdlib.h>

#pragma GCC visibility push(default)
#include <slurm/spank.h>
#pragma GCC visibility pop

#include "node/task/task.h"
#include "node/topo/topology_file.h"
#include "spank/client.h"
#include "spank/core/config.h"
#include "spank/core/slurm_api.h"
#include "spank/feature/feature.h"

/* Every hook is called in this order. */
static const struct feature *const features[] = {
    &feature_summary,  &feature_power,           &feature_sharing, &feature_deadline,
    &feature_scavenge, &feature_device_locality, &feature_post,    NULL,
};

/* Calls one hook of every feature that has it: FEATURES_CALL(step_start, (step)). */
#define FEATURES_CALL(hook, arguments)                                                             \
    do {                                                                                           \
        for (const struct feature *const *feature = features; *feature; feature++)                 \
            if ((*feature)->hook)                                                                  \
                (*feature)->hook arguments;                                                        \
    } while (0)

/* The options that Slurm has delivered for the current job component. */
static struct request given;

static int option_callback(int id, const char *value, int remote)
{
    struct errmsg err;
    int status = request_set(&given, id, value, &err);
    if (remote)
        return 0;
    if (status < 0) {
        task_print("%s", err.text);
        exit(EXIT_FAILURE);
    }
    client_publish_options(&given);
    return 0;
}

static void register_options(spank_t spank)
{
    for (int id = 0; id < OPTION_COUNT; id++) {
        const struct job_option *option = &job_option_table[id];
        spank_option_register(spank, &(struct spank_option){.name = (char *)option->name,
                                                            .arginfo = (char *)option->value_name,
                                                            .usage = (char *)option->help,
                                                            .has_arg = (int)option->takes,
                                                            .val = id,
                                                            .cb = option_callback});
    }
}

static int local_task(spank_t spank)
{
    int id = 0;
    spank_get_item(spank, S_TASK_ID, &id);
    return id;
}

#pragma GCC visibility push(default)

SPANK_PLUGIN(weft, 1)

/* Older releases of Slurm call these without declaring them. */
/* NOLINTBEGIN(readability-redundant-declaration) */
extern spank_f slurm_spank_init, slurm_spank_init_post_opt, slurm_spank_task_post_fork,
    slurm_spank_task_init, slurm_spank_task_exit, slurm_spank_exit, slurm_spank_job_epilog,
    slurm_spank_slurmd_exit;
/* NOLINTEND(readability-redundant-declaration) */

int slurm_spank_init(spank_t spank, int argc, char **argv)
{
    if (spank_context() == S_CTX_SLURMD) {
        plugin_configure(argc, argv);
        /* Fill the topology cache before the first step. */
        if (plugin_config()->bind && !plugin_config()->off)
            cpu_map_destroy(topology_file_cached(plugin_state_dir(NULL), NULL));
        FEATURES_CALL(daemon_start, ());
        return ESPANK_SUCCESS;
    }
    if (spank_remote(spank) == 1) {
        plugin_configure(argc, argv);
    } else {
        plugin_configure_quietly(argc, argv);
        client_start();
    }
    register_options(spank);
    return ESPANK_SUCCESS;
}

int slurm_spank_init_post_opt(spank_t spank, int argc, char **argv)
{
    (void)argc, (void)argv;
    struct errmsg err;
    if (spank_remote(spank) == 1) {
        step_open(spank, &given);
        const struct step *step = step_current(spank);
        if (step)
            FEATURES_CALL(step_start, (step));
    } else if (client_submit(&given, &err) == 0) {
        client_forward_filtered(spank);
    } else {
        task_print("%s", err.text);
        exit(EXIT_FAILURE);
    }
    given = (struct request){0};
    return ESPANK_SUCCESS;
}

int slurm_spank_task_post_fork(spank_t spank, int argc, char **argv)
{
    (void)argc, (void)argv;
    const struct step *step = step_current(spank);
    pid_t task;
    if (step && spank_get_item(spank, S_TASK_PID, &task) == ESPANK_SUCCESS)
        FEATURES_CALL(task_forked, (step, task));
    return ESPANK_SUCCESS;
}

/* The only hook after which Slurm changes neither the affinity nor the memory policy. */
int slurm_spank_task_init(spank_t spank, int argc, char **argv)
{
    (void)argc, (void)argv;
    step_prepare_task(spank, local_task(spank));
    const struct step *step = step_current(spank);
    if (step)
        FEATURES_CALL(task_start, (step, local_task(spank)));
    return ESPANK_SUCCESS;
}

int slurm_spank_task_exit(spank_t spank, int argc, char **argv)
{
    (void)argc, (void)argv;
    static int tasks_exited;
    const struct step *step = step_current(spank);
    if (step && ++tasks_exited == step->local_tasks)
        FEATURES_CALL(tasks_ended, (step));
    return ESPANK_SUCCESS;
}

int slurm_spank_exit(spank_t spank, int argc, char **argv)
{
    (void)argc, (void)argv;
    const struct step *step = step_current(spank);
    if (step)
        FEATURES_CALL(step_end, (step));
    uint32_t job_id, step_id;
    if (spank_remote(spank) == 1 &&
        spank_get_item(spank, S_JOB_STEPID, &step_id) == ESPANK_SUCCESS &&
        step_id == SLURM_BATCH_SCRIPT && spank_get_item(spank, S_JOB_ID, &job_id) == ESPANK_SUCCESS)
        FEATURES_CALL(script_ended, (job_id));
    step_close();
    return ESPANK_SUCCESS;
}

int slurm_spank_job_epilog(spank_t spank, int argc, char **argv)
{
    uint32_t job_id;
    plugin_configure(argc, argv);
    if (spank_get_item(spank, S_JOB_ID, &job_id) == ESPANK_SUCCESS)
        FEATURES_CALL(job_end, (job_id));
    return ESPANK_SUCCESS;
}

int slurm_spank_slurmd_exit(spank_t spank, int argc, char **argv)
{
    (void)spank, (void)argc, (void)argv;
    FEATURES_CALL(daemon_stop, ());
    return ESPANK_SUCCESS;
}

#pragma GCC visibility pop
