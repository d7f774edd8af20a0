#include "agent/job_table.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/agent_job.h"

/* A job between two steps keeps its samples, until its epilog removes the account. */
static void drop_departed(struct agent *agent)
{
    size_t kept = 0;
    for (size_t i = 0; i < agent->job_count; i++) {
        struct agent_job *job = agent->jobs[i];
        struct sharing_usage usage;
        agent_job_drop_ended_steps(job, &agent->registry);
        if (job->steps || step_registry_read_usage(&agent->registry, job->job_id, &usage, NULL) > 0)
            agent->jobs[kept++] = job;
        else
            agent_job_destroy(job);
    }
    agent->job_count = kept;
}

/* An epilog can fail to run, and its job must not keep a place from a living one. */
static void make_room(struct agent *agent)
{
    for (size_t i = 0; agent->job_count == AGENT_MAX_JOBS && i < AGENT_MAX_JOBS; i++) {
        if (!agent->jobs[i]->steps) {
            agent_job_destroy(agent->jobs[i]);
            agent->jobs[i] = agent->jobs[--agent->job_count];
        }
    }
}

static struct agent_job *find_or_add(struct agent *agent, uint32_t job_id)
{
    for (size_t i = 0; i < agent->job_count; i++)
        if (agent->jobs[i]->job_id == job_id)
            return agent->jobs[i];
    make_room(agent);
    struct agent_job *job =
        agent->job_count < AGENT_MAX_JOBS ? agent_job_create(agent, job_id) : NULL;
    if (!job) {
        agent_log("job %u is left alone: there is room for %d jobs", job_id, AGENT_MAX_JOBS);
        return NULL;
    }
    return agent->jobs[agent->job_count++] = job;
}

static void admit(struct agent *agent, const char *name)
{
    struct agent_job *job = find_or_add(agent, (uint32_t)strtoul(name, NULL, 10));
    struct mapped_record held;
    struct errmsg err;
    if (!job || agent_job_holds(job, name))
        return;
    if (step_record_open(&agent->registry, name, &held, &err) < 0)
        agent_log("%s", err.text);
    else
        agent_job_admit(job, &held);
    agent_job_drop_ended_steps(job, &agent->registry);
}

static void admit_newcomers(struct agent *agent)
{
    int fd = openat(agent->registry.steps_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *steps = fd < 0 ? NULL : fdopendir(fd);
    for (struct dirent *entry; steps && (entry = readdir(steps));)
        if (entry->d_name[0] != '.')
            admit(agent, entry->d_name);
    if (steps)
        closedir(steps);
    else if (fd >= 0)
        close(fd);
}

static int compare_lanes(const void *a, const void *b)
{
    const struct step_record *left = agent_job_record(*(struct agent_job *const *)a);
    const struct step_record *right = agent_job_record(*(struct agent_job *const *)b);
    if (left->first_core != right->first_core)
        return left->first_core - right->first_core;
    return left->job_id < right->job_id ? -1 : 1;
}

size_t job_table_update(struct agent *agent)
{
    drop_departed(agent);
    admit_newcomers(agent);
    size_t present = 0;
    for (size_t i = 0; i < agent->job_count; i++)
        present += agent->jobs[i]->steps != NULL;

    agent->running_count = 0;
    for (size_t i = 0; present >= 2 && i < agent->job_count; i++) {
        agent_job_refresh(agent->jobs[i], agent->settings.basis);
        if (agent_job_is_running(agent->jobs[i]))
            agent->running[agent->running_count++] = agent->jobs[i];
    }
    qsort(agent->running, agent->running_count, sizeof(struct agent_job *), compare_lanes);
    return present;
}

void job_table_clear(struct agent *agent)
{
    while (agent->job_count > 0)
        agent_job_destroy(agent->jobs[--agent->job_count]);
    agent->running_count = 0;
}
