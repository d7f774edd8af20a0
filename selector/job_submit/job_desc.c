#include "selector/job_submit/job_desc.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/submit/tres.h"

static const char *find_variable(char **list, uint32_t size, const char *name)
{
    size_t length = strlen(name);
    for (uint32_t i = 0; list && i < size && list[i]; i++)
        if (strncmp(list[i], name, length) == 0 && list[i][length] == '=')
            return list[i] + length + 1;
    return NULL;
}

static const char *job_getenv(const char *name, void *context)
{
    const job_desc_msg_t *job = context;
    return find_variable(job->environment, job->env_size, name);
}

static const char *spank_getenv(const job_desc_msg_t *job, const char *name)
{
    return find_variable(job->spank_job_env, job->spank_job_env_size, name);
}

static int read_option_copies(const job_desc_msg_t *job, struct request *given, struct errmsg *err)
{
    for (int id = 0; id < OPTION_COUNT; id++) {
        char name[OPTION_COPY_BYTES];
        option_copy_name(name, "", id);
        const char *value = spank_getenv(job, name);
        if (value && request_set(given, id, value, err) < 0)
            return -1;
    }
    return 0;
}

int job_desc_read_options(const job_desc_msg_t *job, struct filtered *filtered, struct errmsg *err)
{
    const char *text = spank_getenv(job, FILTERED_VARIABLE);
    if (text)
        return filtered_decode(filtered, text, err);

    *filtered = (struct filtered){0};
    struct request *request = &filtered->request;
    /* Read the request in the same way as the SPANK plugin will on the node. */
    const struct environment env = {.get = job_getenv, .context = (void *)job};
    const char *sent = environment_get(
        &env, request_variable(job->het_job_offset == NO_VAL ? 0 : job->het_job_offset));
    struct request given = {0};
    if (request_read_variables(request, &env, err) < 0 ||
        (sent ? request_decode(&given, sent, err) : read_option_copies(job, &given, err)) < 0)
        return -1;
    request_override(request, &given);
    return 0;
}

void job_desc_divide_gpus(job_desc_msg_t *job, long nodes)
{
    char share[TRES_SHARE_BYTES];
    if (!tres_divide_gpus(job->tres_per_job, nodes, share))
        return;
    xstrfmtcat(job->tres_per_node, "%s%s", job->tres_per_node ? "," : "", share);
    job->max_nodes = (uint32_t)nodes;
}

static long given_or_zero(uint64_t value, uint64_t unset)
{
    return value >= unset ? 0 : (long)value;
}

static struct shape read_shape(const job_desc_msg_t *job)
{
    return (struct shape){
        .min_nodes = given_or_zero(job->min_nodes, NO_VAL),
        .max_nodes = given_or_zero(job->max_nodes, NO_VAL),
        .tasks = given_or_zero(job->num_tasks, NO_VAL),
        .tasks_per_node = given_or_zero(job->ntasks_per_node, NO_VAL16),
        .tasks_per_socket = given_or_zero(job->ntasks_per_socket, NO_VAL16),
        .tasks_per_core = given_or_zero(job->ntasks_per_core, NO_VAL16),
        .threads_per_core = given_or_zero(job->threads_per_core, NO_VAL16),
        .cpus_per_task = given_or_zero(job->cpus_per_task, NO_VAL16),
        .min_cpus_per_node = given_or_zero(job->pn_min_cpus, NO_VAL16),
        .memory_per_node_mb = given_or_zero(job->pn_min_memory, MEM_PER_CPU),
        .memory_per_cpu_mb = job->pn_min_memory != NO_VAL64 && job->pn_min_memory & MEM_PER_CPU
                                 ? (long)MIN(job->pn_min_memory & ~MEM_PER_CPU, INT_MAX)
                                 : 0,
        .gpus = tres_gpu_count(job->tres_per_job),
        .gpus_per_task = tres_gpu_count(job->tres_per_task),
        .overcommit = given_or_zero(job->overcommit, NO_VAL8),
    };
}

struct job_request job_desc_read(const job_desc_msg_t *job)
{
    return (struct job_request){
        .shape = read_shape(job),
        .script = job->script,
        .tres_per_job = job->tres_per_job,
        .tres_per_node = job->tres_per_node,
        .tres_per_socket = job->tres_per_socket,
        .tres_per_task = job->tres_per_task,
        .cpus_per_tres = job->cpus_per_tres,
        .tasks_per_gpu = given_or_zero(job->ntasks_per_tres, NO_VAL16),
        .exclusive = job->shared == JOB_SHARED_NONE,
        .heterogeneous = job->het_job_offset != NO_VAL,
        .names_cpus_per_task = job->bitflags & JOB_CPUS_SET,
        .names_memory = job->pn_min_memory != NO_VAL64 || job->mem_per_tres,
        .asks_for_all_memory = (job->pn_min_memory & ~MEM_PER_CPU) == 0 && !job->mem_per_tres,
    };
}

bool job_desc_is_off(const job_desc_msg_t *job)
{
    return find_variable(job->environment, job->env_size, OFF_VARIABLE) != NULL;
}

static bool counts_features(const char *expression)
{
    return expression && strpbrk(expression, "*[");
}

bool job_desc_fixes_layout(const job_desc_msg_t *job)
{
    return job->shared == JOB_SHARED_NONE || job->core_spec != NO_VAL16 || job->tres_per_node ||
           job->tres_per_socket || tres_gpu_count(job->tres_per_job) || job->req_nodes ||
           job->reservation || job->burst_buffer || job->bitflags & SPREAD_JOB ||
           counts_features(job->features) || counts_features(job->prefer);
}

bool job_desc_places_tasks(const job_desc_msg_t *job)
{
    uint32_t distribution = job->task_dist & SLURM_DIST_STATE_BASE;
    return given_or_zero(job->ntasks_per_tres, NO_VAL16) ||
           given_or_zero(job->contiguous, NO_VAL16) || given_or_zero(job->req_switch, NO_VAL) ||
           given_or_zero(job->pn_min_tmp_disk, NO_VAL) || distribution == SLURM_DIST_PLANE ||
           distribution == SLURM_DIST_ARBITRARY || JOB_DESC_LISTS_SIZES(job);
}

bool job_desc_resizes(const job_desc_msg_t *change)
{
    return change->min_nodes != NO_VAL || change->max_nodes != NO_VAL ||
           change->num_tasks != NO_VAL || change->min_cpus != NO_VAL ||
           change->cpus_per_task != NO_VAL16 || change->ntasks_per_node != NO_VAL16 ||
           change->ntasks_per_socket != NO_VAL16 || change->pn_min_cpus != NO_VAL16 ||
           change->pn_min_memory != NO_VAL64;
}

void job_desc_setenv(job_desc_msg_t *job, const char *name, const char *value)
{
    if (!job->script)
        return;
    /* An unpacked environment may lack the final NULL that Slurm's functions expect. */
    xrecalloc(job->environment, job->env_size + 1, sizeof *job->environment);
    job->environment[job->env_size] = NULL;
    if (value)
        env_array_overwrite(&job->environment, name, value);
    else
        unsetenvp(job->environment, name);
    for (job->env_size = 0; job->environment[job->env_size];)
        job->env_size++;
}

static void update_variable(job_desc_msg_t *job, const char *name, long before, long after)
{
    char number[24];
    snprintf(number, sizeof number, "%ld", after);
    if (after == before)
        return;
    job_desc_setenv(job, name, after ? number : NULL);
    char in_component[64];
    snprintf(in_component, sizeof in_component, "%s_HET_GROUP_0", name);
    if (job->het_job_offset == 0)
        job_desc_setenv(job, in_component, after ? number : NULL);
}

void job_desc_write_shape(job_desc_msg_t *job, const struct shape *before,
                          const struct shape *shape)
{
    job->min_nodes = shape->min_nodes ? (uint32_t)shape->min_nodes : NO_VAL;
    if (shape->max_nodes != before->max_nodes)
        job->max_nodes = shape->max_nodes ? (uint32_t)shape->max_nodes : NO_VAL;
    if (shape->tasks && shape->tasks != before->tasks) {
        job->num_tasks = (uint32_t)shape->tasks;
        job->bitflags |= JOB_NTASKS_SET;
    }
    if (shape->tasks_per_node != before->tasks_per_node)
        job->ntasks_per_node = shape->tasks_per_node ? (uint16_t)shape->tasks_per_node : NO_VAL16;
    if (shape->tasks_per_socket)
        job->ntasks_per_socket = (uint16_t)shape->tasks_per_socket;
    if (shape->min_cpus_per_node)
        job->pn_min_cpus = (uint16_t)shape->min_cpus_per_node;
    if (shape->memory_per_node_mb)
        job->pn_min_memory = (uint64_t)shape->memory_per_node_mb;
    if (job->min_cpus != NO_VAL && shape->min_nodes >= before->min_nodes)
        job->min_cpus = MAX(job->min_cpus, (uint32_t)shape->min_nodes);
    else if (job->min_cpus != NO_VAL && !shape->tasks && !shape->tasks_per_node)
        job->min_cpus = (uint32_t)(job->min_cpus / before->min_nodes * MAX(shape->min_nodes, 1));

    update_variable(job, "SLURM_NTASKS", before->tasks, shape->tasks);
    update_variable(job, "SLURM_NTASKS_PER_NODE", before->tasks_per_node, shape->tasks_per_node);
    update_variable(job, "SLURM_NTASKS_PER_SOCKET", before->tasks_per_socket,
                    shape->tasks_per_socket);
}
