#include "spank/agent/roster.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "spank/agent/tenant.h"

/* A job between two steps keeps its samples, until its epilog removes the account. */
static void drop_departed(struct agent *agent)
{
    size_t kept = 0;
    for (size_t i = 0; i < agent->tenant_count; i++) {
        struct tenant *tenant = agent->tenants[i];
        struct account account;
        tenant_drop_ended_steps(tenant, &agent->desk);
        if (tenant->steps || desk_read_account(&agent->desk, tenant->job_id, &account, NULL) > 0)
            agent->tenants[kept++] = tenant;
        else
            tenant_destroy(tenant);
    }
    agent->tenant_count = kept;
}

/* An epilog can fail to run, and its job must not keep a place from a living one. */
static void make_room(struct agent *agent)
{
    for (size_t i = 0; agent->tenant_count == AGENT_MAX_JOBS && i < AGENT_MAX_JOBS; i++) {
        if (!agent->tenants[i]->steps) {
            tenant_destroy(agent->tenants[i]);
            agent->tenants[i] = agent->tenants[--agent->tenant_count];
        }
    }
}

static struct tenant *find_or_add(struct agent *agent, uint32_t job_id)
{
    for (size_t i = 0; i < agent->tenant_count; i++)
        if (agent->tenants[i]->job_id == job_id)
            return agent->tenants[i];
    make_room(agent);
    struct tenant *tenant =
        agent->tenant_count < AGENT_MAX_JOBS ? tenant_create(agent, job_id) : NULL;
    if (!tenant) {
        agent_log("job %u is left alone: there is room for %d jobs", job_id, AGENT_MAX_JOBS);
        return NULL;
    }
    return agent->tenants[agent->tenant_count++] = tenant;
}

static void admit(struct agent *agent, const char *name)
{
    struct tenant *tenant = find_or_add(agent, (uint32_t)strtoul(name, NULL, 10));
    struct held_badge held;
    struct error err;
    if (!tenant || tenant_holds(tenant, name))
        return;
    if (badge_open(&agent->desk, name, &held, &err) < 0)
        agent_log("%s", err.text);
    else
        tenant_admit(tenant, &held);
    tenant_drop_ended_steps(tenant, &agent->desk);
}

static void admit_newcomers(struct agent *agent)
{
    int fd = openat(agent->desk.steps_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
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
    const struct badge *left = tenant_badge(*(struct tenant *const *)a);
    const struct badge *right = tenant_badge(*(struct tenant *const *)b);
    if (left->first_core != right->first_core)
        return left->first_core - right->first_core;
    return left->job_id < right->job_id ? -1 : 1;
}

size_t roster_update(struct agent *agent)
{
    drop_departed(agent);
    admit_newcomers(agent);
    size_t present = 0;
    for (size_t i = 0; i < agent->tenant_count; i++)
        present += agent->tenants[i]->steps != NULL;

    agent->running_count = 0;
    for (size_t i = 0; present >= 2 && i < agent->tenant_count; i++) {
        tenant_refresh(agent->tenants[i], agent->settings.basis);
        if (tenant_is_running(agent->tenants[i]))
            agent->running[agent->running_count++] = agent->tenants[i];
    }
    qsort(agent->running, agent->running_count, sizeof(struct tenant *), compare_lanes);
    return present;
}

void roster_clear(struct agent *agent)
{
    while (agent->tenant_count > 0)
        tenant_destroy(agent->tenants[--agent->tenant_count]);
    agent->running_count = 0;
}
