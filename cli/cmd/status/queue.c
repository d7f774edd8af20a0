/* Finds the lanes and pairs from the running jobs' nodes, which works for the Lua scripts too. */
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "cli/cmd/status/snapshot.h"
#include "cli/lib/hostlist.h"
#include "cli/lib/rows.h"
#include "common/comment/job_state.h"
#include "common/io/json/names.h"
#include "common/util/array.h"

#define FORMAT "JobArrayID,State,StartTime,BatchFlag,NodeList,admin_comment"

enum {
    ID,
    STATE,
    START,
    IS_BATCH,
    NODES,
    COMMENT
};

const char *const node_use_names[USE_COUNT] = {"paired", "beside_plain", "idle_lane", "spread"};
const char *const job_layout_names[LAYOUT_COUNT] = {"stripe", "spread", "as_written", "plain"};

/* The first stands for no reason of Weft's, and the last for one of a later release. */
const struct wait_reason wait_reasons[WAIT_REASON_COUNT] = {
    {"slurm", "as it would without Weft; see squeue"},
    {"no-lanes", "too few nodes have the same lane free"},
    {"memory", "the free lanes' nodes lack memory"},
    {"resources", "lanes are free, but something else is not"},
    {"better-partner", "a later job suits the free lanes better"},
    {"larger-partner", "a larger partner would lose more than it gains"},
    {"slowdown", "the pair would exceed weft_max_slowdown"},
    {"owner", "weft_share forbids the pair"},
    {"promise", "the pair would break a protection target"},
    {"spread", "the free lanes belong to spread jobs"},
    {"lane-kind", "only one of the pair has --isolate"},
    {"other", "see the job's AdminComment"},
};

struct striped_job {
    char id[32];
    enum job_class class;
    time_t start;
    bool has_agent; /* it is known to the agents of its nodes */
    bool is_measured;
    const struct node *first_node;
};

struct node {
    struct named named;
    size_t striped[2]; /* 1 more than the job's index, or 0 */
    bool has_plain, has_spread;
};

struct pair {
    struct named named;
    size_t jobs[2], nodes;
};

struct reader {
    struct snapshot *snapshot;
    struct names nodes;
    VECTOR(struct striped_job) striped;
    enum job_layout layout; /* of the job that is being read */
};

static int add_node(const char *name, void *context, struct errmsg *err)
{
    struct reader *reader = context;
    struct node *node = names_get(&reader->nodes, name, sizeof *node);
    if (!node)
        return error_set(err, "out of memory");
    node->has_spread |= reader->layout == LAYOUT_SPREAD;
    node->has_plain |= reader->layout > LAYOUT_SPREAD;
    if (reader->layout != LAYOUT_STRIPE)
        return 0;
    struct striped_job *job = &reader->striped.items[reader->striped.count - 1];
    node->striped[node->striped[0] != 0] = reader->striped.count;
    if (!job->first_node)
        job->first_node = node;
    return 0;
}

static size_t reason_of(const struct job_state *state)
{
    size_t reason = 0;
    while (*state->waits && reason + 1 < WAIT_REASON_COUNT &&
           strcmp(wait_reasons[reason].name, state->waits) != 0)
        reason++;
    return reason;
}

static int add_job(char *const fields[], void *context, struct errmsg *err)
{
    struct reader *reader = context;
    struct snapshot *snapshot = reader->snapshot;
    struct job_state state;
    bool has_state = job_state_parse(fields[COMMENT], &state);
    if (strcmp(fields[STATE], "PENDING") == 0) {
        if (has_state)
            snapshot->pending[reason_of(&state)]++;
        return 0;
    }
    reader->layout = !has_state      ? LAYOUT_PLAIN
                     : state.compact ? LAYOUT_AS_WRITTEN
                     : state.spread  ? LAYOUT_SPREAD
                                     : LAYOUT_STRIPE;
    snapshot->running[reader->layout]++;
    if (reader->layout == LAYOUT_STRIPE) {
        const struct node_config *config = &snapshot->plugstack.config;
        struct striped_job job = {.class = state.class, .start = strtol(fields[START], NULL, 10)};
        snprintf(job.id, sizeof job.id, "%s", fields[ID]);
        job.has_agent = strcmp(fields[IS_BATCH], "0") != 0 && node_config_has_agent(config) &&
                        !config->off && (!state.by_default || config->pause_default_jobs);
        job.is_measured = strstr(fields[COMMENT], SHARING_USAGE_PREFIX);
        if (!vector_push(&reader->striped, job))
            return error_set(err, "out of memory");
    }
    return hostlist_visit(fields[NODES], add_node, reader, err);
}

/* A job's first node posts what its agent has measured, once in each post_interval. Only a batch
 * script is sure to be known to the agent, so both jobs must have theirs on this node. */
static void check_measurements(const struct reader *reader, const struct node *node)
{
    struct snapshot *snapshot = reader->snapshot;
    const struct striped_job *a = &reader->striped.items[node->striped[0] - 1];
    const struct striped_job *b = &reader->striped.items[node->striped[1] - 1];
    double paired_s = difftime(time(NULL), MAX(a->start, b->start));
    if (!a->has_agent || !b->has_agent || a->first_node != node || b->first_node != node ||
        a->is_measured || b->is_measured ||
        paired_s < 2 * snapshot->plugstack.config.post_interval_s + 10)
        return;
    if (snapshot->unmeasured_jobs == 0)
        snprintf(snapshot->unmeasured_node, sizeof snapshot->unmeasured_node, "%s",
                 node->named.name);
    snapshot->unmeasured_jobs += 2;
}

static int by_nodes(const void *a, const void *b)
{
    const struct pair *first = *(void *const *)a, *second = *(void *const *)b;
    if (first->nodes != second->nodes)
        return first->nodes < second->nodes ? 1 : -1;
    return first->named.index < second->named.index ? -1 : 1;
}

static void list_pairs(const struct reader *reader, struct names *pairs)
{
    struct snapshot *snapshot = reader->snapshot;
    names_sort(pairs, by_nodes);
    snapshot->pair_count = pairs->all.count;
    for (size_t i = 0; i < MIN(pairs->all.count, SNAPSHOT_MAX_PAIRS); i++) {
        const struct pair *pair = pairs->all.items[i];
        struct running_pair *listed = &snapshot->pairs[i];
        listed->nodes = pair->nodes;
        for (int side = 0; side < 2; side++) {
            const struct striped_job *job = &reader->striped.items[pair->jobs[side] - 1];
            memcpy(listed->jobs[side], job->id, sizeof job->id);
            listed->classes[side] = job_class_names[job->class];
        }
    }
}

static int count_lanes(const struct reader *reader, struct names *pairs, struct errmsg *err)
{
    size_t *nodes_by_use = reader->snapshot->nodes_by_use;
    for (size_t i = 0; i < reader->nodes.all.count; i++) {
        const struct node *node = reader->nodes.all.items[i];
        if (node->has_spread)
            nodes_by_use[USE_SPREAD]++;
        else if (node->striped[0])
            nodes_by_use[node->striped[1]  ? USE_PAIRED
                         : node->has_plain ? USE_BESIDE_PLAIN
                                           : USE_IDLE_LANE]++;
        if (!node->striped[1])
            continue;
        char key[48];
        snprintf(key, sizeof key, "%zu %zu", node->striped[0], node->striped[1]);
        struct pair *pair = names_get(pairs, key, sizeof *pair);
        if (!pair)
            return error_set(err, "out of memory");
        *pair = (struct pair){pair->named, {node->striped[0], node->striped[1]}, pair->nodes + 1};
        check_measurements(reader, node);
    }
    list_pairs(reader, pairs);
    return 0;
}

int snapshot_read_queue(struct snapshot *snapshot, struct errmsg *err)
{
    static const char *const squeue[] = {"squeue", "--all", "--states=PENDING,CONFIGURING,RUNNING",
                                         "--sort=i", NULL};
    struct reader reader = {.snapshot = snapshot};
    struct names pairs = {0};
    int status = rows_read_format(squeue, FORMAT, add_job, &reader, err);
    if (status == 0)
        status = count_lanes(&reader, &pairs, err);
    names_clear(&pairs);
    names_clear(&reader.nodes);
    free(reader.striped.items);
    return status;
}
