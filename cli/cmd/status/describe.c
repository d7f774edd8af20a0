/* A snapshot as a page and as JSON. */
#include "cli/cmd/status/snapshot.h"
#include "cli/lib/json.h"
#include "common/util/array.h"

enum {
    PART_COUNT = 4
};

static const char *const state_names[] = {"not used", "unknown", "ok", "failed"};
static const char *const part_names[PART_COUNT] = {"controller", "select_plugin", "store", "agent"};
static const char *const part_titles[PART_COUNT] = {"slurmctld", "Select plugin", "Profile store",
                                                    "Node agent"};

static void list_parts(const struct snapshot *snapshot, struct part_health parts[PART_COUNT])
{
    const struct part_health unknown = {HEALTH_UNKNOWN, {"it requires the controller"}};
    bool up = snapshot->controller_is_up;
    parts[0] = up ? (struct part_health){HEALTH_GOOD, {"it answers"}}
               : snapshot->asks_controller
                   ? (struct part_health){HEALTH_FAILED, snapshot->controller_error}
                   : (struct part_health){HEALTH_UNKNOWN, {"it was not asked"}};
    parts[1] = up ? snapshot->health.module : unknown;
    parts[2] = up ? snapshot->health.store : unknown;
    parts[3] = snapshot->agents_summary;
}

static void describe_health(const struct snapshot *snapshot, struct page *page)
{
    struct part_health parts[PART_COUNT];
    list_parts(snapshot, parts);
    page_table(page, (const char *[]){"Part", "Health", "Detail", NULL});
    for (int i = 0; i < PART_COUNT; i++) {
        page_cell(page, "%s", part_titles[i]);
        page_cell(page, "%s", state_names[parts[i].state]);
        page_cell(page, "%s", parts[i].detail.text);
    }
    if (snapshot->off)
        page_notice(page, "weft_off is set, so pending and new jobs run as plain jobs.");
    else if (snapshot->health.module.state == HEALTH_GOOD)
        page_paragraph(page, "Automatic striping %s.",
                       snapshot->health.record.automatic ? "is enabled" : "runs only trials");
}

static void describe_lanes(const struct snapshot *snapshot, struct page *page)
{
    static const char *const uses[USE_COUNT] = {"two striped jobs", "a striped job and plain jobs",
                                                "a striped job and an idle lane", "a spread job"};
    page_heading(page, "Lanes, on %zu node%s", snapshot->nodes, PLURAL(snapshot->nodes));
    page_paragraph(page,
                   "Jobs running: %zu striped, %zu spread, %zu automatic as written, %zu plain.",
                   snapshot->running[LAYOUT_STRIPE], snapshot->running[LAYOUT_SPREAD],
                   snapshot->running[LAYOUT_AS_WRITTEN], snapshot->running[LAYOUT_PLAIN]);
    page_table(page, (const char *[]){">Nodes", "With", NULL});
    for (int use = 0; use < USE_COUNT; use++) {
        page_cell(page, "%zu", snapshot->nodes_by_use[use]);
        page_cell(page, "%s", uses[use]);
    }
    if (snapshot->pair_count == 0)
        return;
    page_heading(page, "Pairs: %zu%s", snapshot->pair_count,
                 snapshot->pair_count > SNAPSHOT_MAX_PAIRS ? ", of which these are the largest"
                                                           : "");
    page_table(page, (const char *[]){">Nodes", "Job", "Class", "Partner", "Class", NULL});
    for (size_t i = 0; i < MIN(snapshot->pair_count, SNAPSHOT_MAX_PAIRS); i++) {
        page_cell(page, "%zu", snapshot->pairs[i].nodes);
        for (int side = 0; side < 2; side++) {
            page_cell(page, "%s", snapshot->pairs[i].jobs[side]);
            page_cell(page, "%s", snapshot->pairs[i].classes[side]);
        }
    }
}

static void describe_pending(const struct snapshot *snapshot, struct page *page)
{
    size_t count = 0;
    for (int i = 0; i < WAIT_REASON_COUNT; i++)
        count += snapshot->pending[i];
    page_heading(page, "Striped, spread and automatic jobs that wait: %zu", count);
    if (count > 0)
        page_table(page, (const char *[]){">Jobs", "Reason", "Meaning", NULL});
    for (int i = 0; i < WAIT_REASON_COUNT; i++) {
        if (snapshot->pending[i] == 0)
            continue;
        page_cell(page, "%zu", snapshot->pending[i]);
        page_cell(page, "%s", wait_reasons[i].name);
        page_cell(page, "%s", wait_reasons[i].meaning);
    }
}

void snapshot_describe(const void *data, struct page *page)
{
    const struct snapshot *snapshot = data;
    page_title(page, snapshot_is_healthy(snapshot) ? "Weft is healthy, as far as this host shows"
                                                   : "Weft is not healthy");
    describe_health(snapshot, page);
    if (!snapshot->controller_is_up)
        return;
    describe_lanes(snapshot, page);
    describe_pending(snapshot, page);
    if (snapshot->is_partial)
        page_notice(page,
                    "Slurm may hide other users' jobs from you, so a lane may only seem idle.");
}

static void put_counts(json_object *parent, const char *key, const char *const names[],
                       const size_t counts[], size_t count)
{
    json_object *object = json_put_object(parent, key);
    for (size_t i = 0; i < count; i++)
        json_put_count(object, names[i], counts[i]);
}

static void put_cluster(const struct snapshot *snapshot, json_object *result)
{
    json_put_flag(result, "off", snapshot->off);
    json_put_flag(result, "partial", snapshot->is_partial);
    if (snapshot->health.module.state == HEALTH_GOOD)
        json_put_flag(result, "automatic_striping", snapshot->health.record.automatic);
    json_put_count(result, "nodes", snapshot->nodes);
    put_counts(result, "lane_nodes", node_use_names, snapshot->nodes_by_use, USE_COUNT);
    json_put_count(result, "idle_lanes", snapshot->nodes_by_use[USE_IDLE_LANE]);
    put_counts(result, "running_jobs", job_layout_names, snapshot->running, LAYOUT_COUNT);
    json_object *pending = json_put_object(result, "pending_jobs");
    for (int i = 0; i < WAIT_REASON_COUNT; i++)
        json_put_count(pending, wait_reasons[i].name, snapshot->pending[i]);
    json_put_count(result, "unmeasured_jobs", snapshot->unmeasured_jobs);
    json_put_count(result, "pairs", snapshot->pair_count);
    json_object *pairs = json_put_array(result, "largest_pairs");
    for (size_t i = 0; i < MIN(snapshot->pair_count, SNAPSHOT_MAX_PAIRS); i++) {
        json_object *pair = json_append_object(pairs);
        json_put_text(pair, "job", snapshot->pairs[i].jobs[0]);
        json_put_text(pair, "partner", snapshot->pairs[i].jobs[1]);
        json_put_count(pair, "nodes", snapshot->pairs[i].nodes);
    }
}

static void put_part(json_object *parent, const char *key, const struct part_health *part)
{
    json_object *object = json_put_object(parent, key);
    json_put_text(object, "state", state_names[part->state]);
    json_put_text(object, "detail", part->detail.text);
}

void snapshot_print_json(const void *data)
{
    const struct snapshot *snapshot = data;
    struct part_health parts[PART_COUNT];
    list_parts(snapshot, parts);
    json_object *result = json_object_new_object();
    json_put_flag(result, "healthy", snapshot_is_healthy(snapshot));
    json_object *health = json_put_object(result, "health"),
                *agents = json_put_object(result, "agents");
    for (int i = 0; i < PART_COUNT; i++)
        put_part(health, part_names[i], &parts[i]);
    for (size_t i = 0; i < snapshot->agent_count; i++)
        put_part(agents, snapshot->agents[i].node, &snapshot->agents[i].part);
    if (snapshot->controller_is_up)
        put_cluster(snapshot, result);
    output_json(result);
}
