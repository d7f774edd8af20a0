/* A snapshot in Prometheus's text format. No label names a job or a user, so the number of series
 * does not grow with the cluster. What is not known has no series. */
#include <time.h>

#include "cli/cmd/status/snapshot.h"

static void declare(FILE *out, const char *name, const char *help)
{
    fprintf(out, "# HELP weft_%s %s\n# TYPE weft_%s gauge\n", name, help, name);
}

static void put_gauge(FILE *out, const char *name, const char *help, long value)
{
    declare(out, name, help);
    fprintf(out, "weft_%s %ld\n", name, value);
}

static void put_series(FILE *out, const char *name, const char *label, const char *text,
                       size_t value)
{
    fprintf(out, "weft_%s{%s=\"", name, label);
    for (; *text; text++)
        fputc(*text < ' ' || *text > '~' || *text == '"' || *text == '\\' ? '_' : *text, out);
    fprintf(out, "\"} %zu\n", value);
}

static bool is_known(const struct part_health *part)
{
    return part->state == HEALTH_GOOD || part->state == HEALTH_FAILED;
}

static void put_module(FILE *out, const struct module_health *health)
{
    if (is_known(&health->module))
        put_gauge(out, "select_plugin_up", "Whether the select plugin reports from slurmctld.",
                  health->module.state == HEALTH_GOOD);
    if (health->module.state != HEALTH_GOOD)
        return;
    put_gauge(out, "store_up", "Whether the profile store can be read and written.",
              health->store.state == HEALTH_GOOD);
    put_gauge(out, "store_profiles", "Profiles of applications.", health->record.profiles);
    put_gauge(out, "store_unwritten_runs", "Runs that are only in memory.",
              health->record.unwritten_runs);
    put_gauge(out, "automatic_striping", "Whether automatic striping is enabled, and not on trial.",
              health->record.automatic);
}

static void put_cluster(FILE *out, const struct snapshot *snapshot)
{
    put_gauge(out, "off", "Whether weft_off is set.", snapshot->off);
    put_gauge(out, "nodes", "Nodes in the cluster.", (long)snapshot->nodes);
    put_gauge(out, "pairs", "Pairs of striped jobs that share a node.", (long)snapshot->pair_count);
    put_gauge(out, "unmeasured_jobs", "Paired jobs for which no agent has posted a measurement.",
              (long)snapshot->unmeasured_jobs);
    declare(out, "lane_nodes", "Nodes with a striped or spread job, by the use of the other lane.");
    for (int use = 0; use < USE_COUNT; use++)
        put_series(out, "lane_nodes", "use", node_use_names[use], snapshot->nodes_by_use[use]);
    declare(out, "running_jobs", "Running jobs, by layout.");
    for (int layout = 0; layout < LAYOUT_COUNT; layout++)
        put_series(out, "running_jobs", "layout", job_layout_names[layout],
                   snapshot->running[layout]);
    declare(out, "pending_jobs", "Pending striped, spread and automatic jobs, by reason.");
    for (int i = 0; i < WAIT_REASON_COUNT; i++)
        put_series(out, "pending_jobs", "reason", wait_reasons[i].name, snapshot->pending[i]);
    put_module(out, &snapshot->health);
}

void snapshot_print_metrics(FILE *out, const void *data)
{
    const struct snapshot *snapshot = data;
    put_gauge(out, "collected_timestamp_seconds", "When these metrics were collected.", time(NULL));
    if (snapshot->asks_controller)
        put_gauge(out, "controller_up", "Whether slurmctld answers.", snapshot->controller_is_up);
    if (snapshot->controller_is_up)
        put_cluster(out, snapshot);
    for (size_t i = 0, known = 0; i < snapshot->agent_count; i++) {
        const struct agent_health *agent = &snapshot->agents[i];
        if (!is_known(&agent->part))
            continue;
        if (known++ == 0)
            declare(out, "agent_up", "Whether the agent of this host's node runs.");
        put_series(out, "agent_up", "node", agent->node, agent->part.state == HEALTH_GOOD);
    }
}
