#include "selector/ctld/job_shape.h"

#include <stdio.h>
#include <string.h>

#include "common/job/request.h"
#include "model/affinity/lanes.h"
#include "model/sched/step_shape.h"

#define PER_NODE_VARIABLE "SLURM_NTASKS_PER_NODE"
#define PER_SOCKET_VARIABLE "SLURM_NTASKS_PER_SOCKET"

struct shape job_shape_read(const job_record_t *job)
{
    const details_t *details = job->details;
    uint16_t per_socket = details->mc_ptr ? details->mc_ptr->ntasks_per_socket : INFINITE16;
    uint64_t memory_mb = details->orig_pn_min_memory;
    return (struct shape){
        .min_nodes = details->min_nodes,
        .max_nodes = details->max_nodes,
        .tasks = job->bit_flags & JOB_NTASKS_SET ? details->num_tasks : 0,
        .tasks_per_node = details->ntasks_per_node < NO_VAL16 ? details->ntasks_per_node : 0,
        .tasks_per_socket = per_socket < NO_VAL16 ? per_socket : 0,
        .min_cpus_per_node = details->orig_pn_min_cpus,
        .memory_per_node_mb = memory_mb & MEM_PER_CPU ? 0 : (long)memory_mb,
    };
}

/* Slurm saves the orig_* members, and derives the others from them again for each partition. */
void job_shape_write(job_record_t *job, const struct shape *shape)
{
    details_t *details = job->details;
    long task_cpus = MAX(details->cpus_per_task, 1);
    details->min_nodes = (uint32_t)MAX(shape->min_nodes, 1);
    details->max_nodes = (uint32_t)shape->max_nodes;
    details->ntasks_per_node = (uint16_t)shape->tasks_per_node;
    if (details->mc_ptr)
        details->mc_ptr->ntasks_per_socket =
            shape->tasks_per_socket ? (uint16_t)shape->tasks_per_socket : INFINITE16;

    if (shape->tasks) {
        details->num_tasks = (uint32_t)shape->tasks;
        job->bit_flags |= JOB_NTASKS_SET;
    } else if (details->num_tasks) {
        details->num_tasks = details->min_nodes * MAX(details->ntasks_per_node, 1);
    }
    if (details->overcommit)
        details->min_cpus = details->orig_min_cpus = details->min_nodes;
    else if (!shape->tasks && !shape->tasks_per_node)
        details->min_cpus = details->orig_min_cpus = details->min_nodes * (uint32_t)task_cpus;

    long node_tasks = details->overcommit || details->num_tasks <= 1 ? 1 : shape->tasks_per_node;
    details->pn_min_cpus = details->orig_pn_min_cpus =
        (uint32_t)MAX(shape->min_cpus_per_node, MAX(node_tasks, 1) * task_cpus);
    if (shape->memory_per_node_mb)
        details->pn_min_memory = details->orig_pn_min_memory = (uint64_t)shape->memory_per_node_mb;
}

void job_setenv(job_record_t *job, const char *name, const char *value)
{
    details_t *details = job->details;
    size_t length = strlen(name);
    for (uint32_t i = details->env_cnt; i-- > 0;) {
        if (strncmp(details->env_sup[i], name, length) != 0 || details->env_sup[i][length] != '=')
            continue;
        xfree(details->env_sup[i]);
        details->env_sup[i] = details->env_sup[--details->env_cnt];
        details->env_sup[details->env_cnt] = NULL;
    }
    if (value) {
        xrecalloc(details->env_sup, details->env_cnt + 2, sizeof(char *));
        details->env_sup[details->env_cnt++] = xstrdup_printf("%s=%s", name, value);
    }
}

/* In a heterogeneous batch job, the first component's script has the variables of all. */
static void export_variable(job_record_t *job, const char *name, const char *value)
{
    char in_component[64];
    if (!job->het_job_id || job->het_job_offset == 0 || !job->batch_flag)
        job_setenv(job, name, value);
    job_record_t *leader =
        job->het_job_id && job->batch_flag ? find_job_record(job->het_job_id) : NULL;
    snprintf(in_component, sizeof in_component, "%s_HET_GROUP_%u", name, job->het_job_offset);
    if (leader && leader->details)
        job_setenv(leader, in_component, value && *value ? value : NULL);
}

/* An override cannot unset a variable. The SPANK plugin removes one that is empty. */
static void export_number(job_record_t *job, const char *name, long before, long after)
{
    char number[24] = "";
    if (after == before || !job->batch_flag)
        return;
    if (after)
        snprintf(number, sizeof number, "%ld", after);
    export_variable(job, name, number);
}

/* slurmstepd sets these for a batch script after the controller, so they go through the SPANK
 * plugin. */
static void export_for_mpirun(job_record_t *job, const char *name, const char *value)
{
    char through_spank[64];
    snprintf(through_spank, sizeof through_spank, SCRIPT_VARIABLE_PREFIX "%s", name);
    export_variable(job, job->batch_flag ? through_spank : name, value);
}

/* mpirun would otherwise take every CPU of the job's nodes for a slot. MPICH's crashes on a node
 * with none, so such nodes are left out of the list that it reads. */
static void export_slots(job_record_t *job, const struct written_job *written)
{
    char *list = NULL;
    long nodes = job->job_resrcs->nhosts, task_cpus = job->details->cpus_per_task, end = 0;
    for (long first = 0, slots;
         first < nodes && (slots = written_job_slots(written, task_cpus, nodes, first));
         first = end) {
        while (end < nodes && written_job_slots(written, task_cpus, nodes, end) == slots)
            end++;
        xstrfmtcat(list, "%s%ld", list ? "," : "", slots);
        if (end - first > 1)
            xstrfmtcat(list, "(x%ld)", end - first);
    }
    export_for_mpirun(job, SLOTS_VARIABLE, list);
    xfree(list);
    if (end == nodes)
        return;
    bitstr_t *used = bit_pick_cnt(job->job_resrcs->node_bitmap, (int)end);
    list = bitmap2node_name(used);
    export_for_mpirun(job, SLOT_NODES_VARIABLE, list);
    xfree(list);
    FREE_NULL_BITMAP(used);
}

void job_shape_export_written(job_record_t *job)
{
    struct job_state state;
    struct shape shape;
    const job_resources_t *resources = job->job_resrcs;
    if (!job->details || !resources || !job_state_parse(job->admin_comment, &state) ||
        state.compact || !shape_parse(state.written, &shape))
        return;
    shape.cpus_per_task = job->details->cpus_per_task;
    shape.overcommit = job->details->overcommit;
    shape.whole_nodes = state.whole_nodes;
    long cpus = UINT16_MAX;
    for (uint32_t i = 0; i < resources->cpu_array_cnt; i++)
        cpus = MIN(cpus, resources->cpu_array_value[i]);
    long threads = node_record_table_ptr[bit_ffs(resources->node_bitmap)]->tpc;
    if (job->details->mc_ptr && job->details->mc_ptr->threads_per_core)
        threads = MIN(threads, job->details->mc_ptr->threads_per_core);

    struct written_job written =
        written_job_of(&shape, resources->nhosts, cpus * (state.spread ? 1 : LANE_COUNT), threads);
    written.holds_whole_nodes = state.spread;
    char text[WRITTEN_JOB_BYTES];
    written_job_format(&written, text);
    job_shape_withdraw_written(job);
    export_variable(job, WRITTEN_VARIABLE, text);
    if (!shape_counts_tasks(&shape) && !(job->bit_flags & JOB_NTASKS_SET))
        export_slots(job, &written);
}

void job_shape_withdraw_written(job_record_t *job)
{
    export_variable(job, WRITTEN_VARIABLE, NULL);
    export_for_mpirun(job, SLOTS_VARIABLE, NULL);
    export_for_mpirun(job, SLOT_NODES_VARIABLE, NULL);
}

void job_shape_export(job_record_t *job, const struct shape *before, const struct shape *shape)
{
    export_number(job, PER_NODE_VARIABLE, before->tasks_per_node, shape->tasks_per_node);
    export_number(job, PER_SOCKET_VARIABLE, before->tasks_per_socket, shape->tasks_per_socket);
}

void job_shape_withdraw(job_record_t *job)
{
    job_setenv(job, PER_NODE_VARIABLE, NULL);
    job_setenv(job, PER_SOCKET_VARIABLE, NULL);
    job_shape_withdraw_written(job);
}
