/* The SPANK plugin's entry points. Each hands over to the part for its context. None returns an
 * error on a node: under sbatch, that would drain it. */
#include <stdlib.h>

#pragma GCC visibility push(default)
#include <slurm/spank.h>
#pragma GCC visibility pop

#include "node/task/task.h"
#include "node/topo/topology_file.h"
#include "spank/client.h"
#include "spank/features.h"
#include "spank/settings.h"
#include "spank/step.h"

extern const struct feature feature_summary;
extern const struct feature feature_power;
extern const struct feature feature_sharing;
extern const struct feature feature_nearness;

const struct feature *const features[] = {
    &feature_summary, &feature_power, &feature_sharing, &feature_nearness, NULL,
};

/* The options that Slurm has delivered for the current job component. */
static struct request given;

static int take_option(int id, const char *value, int remote)
{
    struct errmsg err;
    int status = request_set(&given, id, value, &err);
    if (remote)
        return 0;
    if (status < 0) {
        task_say("%s", err.text);
        exit(EXIT_FAILURE);
    }
    client_note_given(&given);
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
                                                            .cb = take_option});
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
extern spank_f slurm_spank_init, slurm_spank_init_post_opt, slurm_spank_task_init_privileged,
    slurm_spank_task_post_fork, slurm_spank_task_init, slurm_spank_task_exit, slurm_spank_exit,
    slurm_spank_job_epilog, slurm_spank_slurmd_exit;
/* NOLINTEND(readability-redundant-declaration) */

int slurm_spank_init(spank_t spank, int argc, char **argv)
{
    if (spank_context() == S_CTX_SLURMD) {
        settings_read(argc, argv);
        if (settings_allow_binding()) /* so that the first step finds the cache filled */
            cpu_map_destroy(topology_file_cached(plugin_state_dir(NULL), NULL));
        FEATURES_CALL(daemon_start, ());
        return ESPANK_SUCCESS;
    }
    if (spank_remote(spank) == 1)
        settings_read(argc, argv);
    else
        client_start();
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
    } else if (client_submit(&given, &err) < 0) {
        task_say("%s", err.text);
        exit(EXIT_FAILURE);
    }
    given = (struct request){0};
    return ESPANK_SUCCESS;
}

int slurm_spank_task_init_privileged(spank_t spank, int argc, char **argv)
{
    (void)argc, (void)argv;
    const struct step *step = step_current(spank);
    if (step)
        FEATURES_CALL(task_privileged, (step, local_task(spank)));
    return ESPANK_SUCCESS;
}

int slurm_spank_task_post_fork(spank_t spank, int argc, char **argv)
{
    (void)argc, (void)argv;
    const struct step *step = step_current(spank);
    pid_t pid;
    if (step && spank_get_item(spank, S_TASK_PID, &pid) == ESPANK_SUCCESS)
        FEATURES_CALL(task_forked, (step, local_task(spank), pid));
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
    step_close();
    return ESPANK_SUCCESS;
}

int slurm_spank_job_epilog(spank_t spank, int argc, char **argv)
{
    uint32_t job_id;
    uid_t uid;
    settings_read(argc, argv);
    if (spank_get_item(spank, S_JOB_ID, &job_id) == ESPANK_SUCCESS &&
        spank_get_item(spank, S_JOB_UID, &uid) == ESPANK_SUCCESS)
        FEATURES_CALL(job_end, (job_id, uid));
    return ESPANK_SUCCESS;
}

int slurm_spank_slurmd_exit(spank_t spank, int argc, char **argv)
{
    (void)spank, (void)argc, (void)argv;
    FEATURES_CALL(daemon_stop, ());
    return ESPANK_SUCCESS;
}

#pragma GCC visibility pop
