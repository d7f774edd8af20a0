#include "selector/ctld/job_shape.h"

#include <stdio.h>
#include <string.h>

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

/* An override cannot unset a variable. The SPANK plugin removes one that is empty. */
static void export_number(job_record_t *job, const char *name, long before, long after)
{
    char number[24] = "", in_component[64];
    if (after == before || !job->batch_flag)
        return;
    if (after)
        snprintf(number, sizeof number, "%ld", after);
    if (!job->het_job_id || job->het_job_offset == 0)
        job_setenv(job, name, number);
    job_record_t *leader = job->het_job_id ? find_job_record(job->het_job_id) : NULL;
    snprintf(in_component, sizeof in_component, "%s_HET_GROUP_%u", name, job->het_job_offset);
    if (leader && leader->details && after)
        job_setenv(leader, in_component, number);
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
}
