#include "cli/cmd/status/snapshot.h"

#include <string.h>
#include <unistd.h>

#include "cli/lib/rows.h"
#include "cli/lib/scontrol.h"
#include "model/sched/policy.h"

static void summarise_agents(struct snapshot *snapshot)
{
    const struct node_config *config = &snapshot->plugstack.config;
    struct part_health *summary = &snapshot->agents_summary;
    size_t counts[HEALTH_FAILED + 1] = {0};
    const char *failed = NULL;
    for (size_t i = 0; i < snapshot->agent_count; i++)
        if (counts[snapshot->agents[i].part.state]++ == 0 &&
            snapshot->agents[i].part.state == HEALTH_FAILED)
            failed = snapshot->agents[i].node;

    if (config->off || !node_config_has_agent(config)) {
        *summary = (struct part_health){HEALTH_UNUSED,
                                        {"plugstack.conf enables neither shutter nor protect"}};
    } else if (failed) {
        summary->state = HEALTH_FAILED;
        error_format(&summary->detail, "not running on %s%s; restart slurmd there", failed,
                     counts[HEALTH_FAILED] > 1 ? " and others" : "");
    } else if (snapshot->unmeasured_jobs > 0) {
        summary->state = HEALTH_FAILED;
        error_format(&summary->detail,
                     "paired jobs without a measurement: %zu; run weft doctor on %s",
                     snapshot->unmeasured_jobs, snapshot->unmeasured_node);
    } else if (counts[HEALTH_GOOD] > 0) {
        summary->state = HEALTH_GOOD;
        error_format(&summary->detail, "running on this host");
    } else {
        *summary = (struct part_health){
            HEALTH_UNKNOWN, {"only its node shows it, to root; no job lacks a measurement"}};
    }
}

static void read_node(struct snapshot *snapshot)
{
    struct conf slurm = {0};
    struct conf_text path = conf_find(snapshot->controller_is_up);
    conf_read(&slurm, path.text, NULL);
    plugstack_read(&snapshot->plugstack, &slurm, path.text, NULL);
    conf_clear(&slurm);
    snapshot->agent_count = health_of_agents(&snapshot->plugstack, snapshot->agents);
}

static int count_nodes(char *const fields[], void *nodes, struct errmsg *err)
{
    (void)err;
    *(size_t *)nodes += strtoul(fields[0], NULL, 10);
    return 0;
}

static int read_cluster(struct snapshot *snapshot, struct errmsg *err)
{
    char *config = scontrol_show_config(err);
    if (!config)
        return -1;
    struct conf_text parameters = {""}, private_data = {""};
    struct policy policy;
    scontrol_find(config, "SchedulerParameters", parameters.text, sizeof parameters.text);
    scontrol_find(config, "PrivateData", private_data.text, sizeof private_data.text);
    policy_parse(parameters.text, &policy, NULL);
    snapshot->off = policy.off;
    snapshot->is_partial = geteuid() != 0 && conf_list_has(private_data.text, "jobs");
    snapshot->health = health_of_module(config);
    free(config);
    if (rows_read_format((const char *[]){"sinfo", "--all", NULL}, "Nodes", count_nodes,
                         &snapshot->nodes, err) < 0)
        return -1;
    return snapshot_read_queue(snapshot, err);
}

void snapshot_take(struct snapshot *snapshot)
{
    error_format(&snapshot->controller_error, "it does not answer 'scontrol ping'");
    snapshot->controller_is_up = snapshot->asks_controller && scontrol_ping();
    read_node(snapshot);
    if (snapshot->controller_is_up && read_cluster(snapshot, &snapshot->controller_error) < 0)
        snapshot->controller_is_up = false;
    summarise_agents(snapshot);
}

bool snapshot_is_healthy(const struct snapshot *snapshot)
{
    return snapshot->controller_is_up == snapshot->asks_controller &&
           snapshot->health.module.state != HEALTH_FAILED &&
           snapshot->health.store.state != HEALTH_FAILED &&
           snapshot->agents_summary.state != HEALTH_FAILED;
}
