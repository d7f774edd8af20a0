#include "agent/tiering.h"

#include "agent/log.h"
#include "agent/migration.h"
#include "common/util/array.h"
#include "common/util/thread.h"
#include "model/affinity/tiers.h"
#include "node/topo/topology_file.h"

#define MAX_STEPS 16
#define ROUND_NS (250 * MS_NS)
#define ROUND_BYTES ((int64_t)64 << 20) /* in each direction */
/* Counting pages walks page tables, so it becomes rarer while nothing moves. */
#define LONGEST_GAP_ROUNDS 256

struct side {
    uint32_t job_id;
    int first_cpu;
    size_t step_count;
    struct {
        pid_t stepd_pid;
        uid_t uid;
    } steps[MAX_STEPS];
};

struct pair {
    struct side protected_job, partner;
    double partner_min_share;
};

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool has_pair;
    struct pair pair;
    struct cpu_map *node;
    bool fast[NUMA_MAPS_MAX_NODES], slow[NUMA_MAPS_MAX_NODES];
} tiering = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

/* The node of the tier with most room, but the side's nearest if that has enough. */
static int destination(const struct side *side, const bool *tier)
{
    int best = NO_MEMORY_NODE, nearest = NO_MEMORY_NODE;
    for (const struct cpu *cpu = tiering.node->cpus; cpu < tiering.node->cpus + tiering.node->count;
         cpu++)
        if (cpu->os_index == side->first_cpu)
            nearest = tier == tiering.fast ? tiers_of_cpu(cpu).fast : tiers_of_cpu(cpu).slow;
    int64_t most = 0;
    for (int node = 0; node < NUMA_MAPS_MAX_NODES; node++) {
        int64_t size = 0, room = 0;
        if (tier[node])
            migration_add_room(node, &size, &room);
        if (node == nearest && room > ROUND_BYTES && !tiers_are_tight(size, room))
            return node;
        if (room > most)
            most = room, best = node;
    }
    return most > ROUND_BYTES ? best : NO_MEMORY_NODE;
}

/* Counts the side's bytes in a tier if `to` is NO_MEMORY_NODE, and otherwise moves them. */
static int64_t visit(const struct side *side, const bool *from, int to, int64_t most_bytes)
{
    int64_t bytes = 0;
    struct process_list list = {0};
    for (size_t i = 0; i < side->step_count; i++)
        if (process_list_scan(&list, side->steps[i].stepd_pid, side->steps[i].uid, NULL) == 0)
            bytes += to == NO_MEMORY_NODE ? migration_count(&list, from)
                                          : migration_move(&list, from, to, most_bytes - bytes);
    process_list_clear(&list);
    return bytes;
}

static int64_t move_side(const struct side *side, const bool *from, const bool *tier, int64_t bytes)
{
    int to = bytes > 0 ? destination(side, tier) : NO_MEMORY_NODE;
    return to == NO_MEMORY_NODE ? 0 : visit(side, from, to, bytes);
}

static struct tier_state read_room(void)
{
    struct tier_state state = {0};
    for (int node = 0; node < NUMA_MAPS_MAX_NODES; node++)
        if (tiering.fast[node])
            migration_add_room(node, &state.fast_size, &state.fast_free);
    return state;
}

/* Returns whether any page has moved. */
static bool run_round(const struct pair *pair, struct tier_state state)
{
    state.partner_min_share = pair->partner_min_share;
    state.protected_slow = visit(&pair->protected_job, tiering.slow, NO_MEMORY_NODE, 0);
    state.partner_fast = visit(&pair->partner, tiering.fast, NO_MEMORY_NODE, 0);
    struct tier_moves moves = tiers_plan(&state, ROUND_BYTES);
    int64_t down = move_side(&pair->partner, tiering.fast, tiering.slow, moves.partner_down);
    return down + move_side(&pair->protected_job, tiering.slow, tiering.fast,
                            moves.protected_up - (moves.partner_down - down)) >
           0;
}

static struct pair await_pair(void)
{
    pthread_mutex_lock(&tiering.lock);
    while (!tiering.has_pair)
        pthread_cond_wait(&tiering.changed, &tiering.lock);
    struct pair pair = tiering.pair;
    pthread_mutex_unlock(&tiering.lock);
    return pair;
}

static void *run(void *unused)
{
    sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0});
    uint32_t job_id = 0;
    bool was_tight = false;
    for (int gap = 1, rounds_to_go = 0;; clock_sleep_until(clock_monotonic_ns() + ROUND_NS)) {
        struct pair pair = await_pair();
        struct tier_state state = read_room();
        bool is_tight = tiers_are_tight(state.fast_size, state.fast_free);
        if (pair.protected_job.job_id != job_id || (is_tight && !was_tight))
            gap = rounds_to_go = 1;
        job_id = pair.protected_job.job_id;
        was_tight = is_tight;
        if (--rounds_to_go <= 0)
            rounds_to_go = gap = run_round(&pair, state) ? 1 : MIN(2 * gap, LONGEST_GAP_ROUNDS);
    }
    return unused;
}

static bool start(const struct agent *agent)
{
    struct errmsg err;
    bool has_tiers = false;
    if (!(tiering.node = topology_file_cached(agent->state_dir, &err)))
        agent_log("memory tiers are not managed: %s", err.text);
    for (int i = 0; tiering.node && i < tiering.node->count; i++) {
        struct tier_nodes nodes = tiers_of_cpu(&tiering.node->cpus[i]);
        if (nodes.fast != NO_MEMORY_NODE && MAX(nodes.fast, nodes.slow) < NUMA_MAPS_MAX_NODES)
            has_tiers = tiering.fast[nodes.fast] = tiering.slow[nodes.slow] = true;
    }
    pthread_t thread;
    return has_tiers && thread_start(&thread, "weft-tiering", run, NULL) == 0;
}

static void describe_side(const struct agent_job *job, struct side *side)
{
    const struct step_record *record = agent_job_record(job);
    side->job_id = job->job_id;
    while (side->first_cpu < MAX_CPUS &&
           !CPU_ISSET_S(side->first_cpu, sizeof record->cpus, record->cpus))
        side->first_cpu++;
    for (size_t i = 0; side->step_count < MAX_STEPS && (record = agent_job_step_record(job, i));
         i++) {
        side->steps[side->step_count].stepd_pid = record->stepd_pid;
        side->steps[side->step_count++].uid = record->uid;
    }
}

void tiering_update(const struct agent *agent, const struct job_table *table)
{
    static bool has_tried, is_running;
    struct pair pair = {0};
    size_t targets = 0;
    for (size_t i = 0;
         agent->config.protect && agent->config.protect_tiers && i < table->running_count; i++) {
        const struct step_record *record = agent_job_record(table->running[i]);
        bool is_protected = record->qos_target_pct > 0;
        describe_side(table->running[i], is_protected ? &pair.protected_job : &pair.partner);
        targets += is_protected;
        if (is_protected)
            pair.partner_min_share = record->partner_min_share;
    }
    bool has_pair = targets == 1 && table->running_count > 1;
    if (has_pair && !has_tried) {
        has_tried = true;
        is_running = start(agent);
    }
    if (!is_running)
        return;
    pthread_mutex_lock(&tiering.lock);
    tiering.has_pair = has_pair;
    tiering.pair = pair;
    pthread_cond_signal(&tiering.changed);
    pthread_mutex_unlock(&tiering.lock);
}
