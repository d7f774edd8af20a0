#include "agent/job_table.h"

#include <dirent.h>
#include <stdlib.h>

#include "agent/log.h"

/* A job between two steps keeps its samples, until its epilog removes the usage file. */
static void drop_ended_jobs(struct job_table *table, const struct step_registry *registry)
{
    size_t kept = 0;
    for (size_t i = 0; i < table->count; i++) {
        struct agent_job *job = table->jobs[i];
        struct sharing_usage usage;
        agent_job_drop_ended_steps(job, registry);
        if (job->steps || step_registry_read_usage(registry, job->job_id, &usage, NULL) > 0)
            table->jobs[kept++] = job;
        else
            agent_job_destroy(job);
    }
    table->count = kept;
}

/* An epilog can fail to run, and its job must not keep a running job out of a full table. */
static void evict_job_without_steps(struct job_table *table)
{
    for (size_t i = 0; table->count == AGENT_MAX_JOBS && i < AGENT_MAX_JOBS; i++) {
        if (!table->jobs[i]->steps) {
            agent_job_destroy(table->jobs[i]);
            table->jobs[i] = table->jobs[--table->count];
        }
    }
}

struct agent_job *job_table_find(const struct job_table *table, uint32_t job_id)
{
    for (size_t i = 0; i < table->count; i++)
        if (table->jobs[i]->job_id == job_id)
            return table->jobs[i];
    return NULL;
}

static struct agent_job *add_job(struct job_table *table, const struct step_registry *registry,
                                 uint32_t job_id)
{
    evict_job_without_steps(table);
    struct agent_job *job =
        table->count < AGENT_MAX_JOBS ? agent_job_create(registry, job_id) : NULL;
    if (!job) {
        agent_log("job %u is not monitored: the limit is %d jobs", job_id, AGENT_MAX_JOBS);
        return NULL;
    }
    return table->jobs[table->count++] = job;
}

static void add_step(struct job_table *table, const struct step_registry *registry,
                     const char *name)
{
    uint32_t job_id = (uint32_t)strtoul(name, NULL, 10);
    struct agent_job *job = job_table_find(table, job_id);
    if (!job)
        job = add_job(table, registry, job_id);
    if (!job || agent_job_has_step(job, name))
        return;
    struct mapped_record mapped;
    struct errmsg err;
    if (step_record_open(registry, name, &mapped, &err) < 0)
        agent_log("%s", err.text);
    else
        agent_job_add_step(job, &mapped);
    agent_job_drop_ended_steps(job, registry);
}

static void add_new_steps(struct job_table *table, const struct step_registry *registry)
{
    struct dirent **entries = NULL;
    for (int i = scandirat(registry->steps_fd, ".", &entries, NULL, NULL); i-- > 0;
         free(entries[i]))
        if (entries[i]->d_name[0] != '.')
            add_step(table, registry, entries[i]->d_name);
    free(entries);
}

static int compare_lanes(const void *a, const void *b)
{
    const struct step_record *left = agent_job_record(*(struct agent_job *const *)a);
    const struct step_record *right = agent_job_record(*(struct agent_job *const *)b);
    if (left->first_core != right->first_core)
        return left->first_core - right->first_core;
    return left->job_id < right->job_id ? -1 : 1;
}

size_t job_table_update(struct job_table *table, const struct agent *agent)
{
    drop_ended_jobs(table, &agent->registry);
    add_new_steps(table, &agent->registry);
    size_t present = 0;
    for (size_t i = 0; i < table->count; i++)
        present += table->jobs[i]->steps != NULL;

    table->running_count = 0;
    for (size_t i = 0; present >= 2 && i < table->count; i++) {
        agent_job_refresh(table->jobs[i], agent->basis);
        if (agent_job_is_running(table->jobs[i]))
            table->running[table->running_count++] = table->jobs[i];
    }
    qsort(table->running, table->running_count, sizeof(struct agent_job *), compare_lanes);
    return present;
}

void job_table_clear(struct job_table *table)
{
    while (table->count > 0)
        agent_job_destroy(table->jobs[--table->count]);
    table->running_count = 0;
}
