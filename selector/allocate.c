/* cons_tres is asked up to three questions, each only if the one before brought nothing:
 *
 *   1. Can the job start where model/sched/pairing.h would like it?
 *   2. Can it start on any free lanes whose neighbours are allowed? The model knows nothing of
 *      GRES, switches or required nodes, so this is what makes all of those work.
 *   3. When could it start, or whom would it have to preempt?
 */
#include "selector/allocate.h"

#include <stdio.h>
#include <stdlib.h>

#include "model/sched/shape.h"
#include "selector/job.h"

#define NEVER ((time_t)INT64_MAX)

/* One test of one job. */
struct trial {
    struct allocator *allocator;
    struct books *books;
    const struct job_test *test;
    job_record_t *job;
    struct job_state *job_state;
    enum lane_kind kind;
    struct sched_job sched_job;
    struct pairing pairing;
    time_t now;
    bitstr_t **reserved;

    /* The question that is being put together. */
    bitstr_t *nodes;
    bitstr_t **barred;

    const char *obstacle; /* the best guess at why the job cannot start */
    bool stands_aside;    /* it gets no estimate either, so backfill reserves nothing for it */
};

/* Looking at a node */

static const char *find_objection(const struct trial *trial, const struct seat *neighbour)
{
    enum objection objection = pairing_check(
        &trial->pairing, &trial->sched_job,
        lane_map_job(trial->books->lane_map, neighbour->stakes[0].node, neighbour->lane));
    bool is_about_speed = objection == OBJECTION_BOTH_MEMORY ||
                          objection == OBJECTION_SAME_PROGRAM || objection == OBJECTION_SLOWDOWN ||
                          objection == OBJECTION_DRAG;
    if (!objection || (is_about_speed && trial->allocator->policy.advise))
        return NULL;
    return objection_names[objection];
}

/* The job on that lane, or NULL, with what this test makes of it. */
static const struct seat *holder_of(const struct trial *trial, int node, int lane)
{
    struct seat *seat = trial->books->nodes[node].holders[lane];
    if (seat && seat->judged_in != trial->allocator->tests) {
        const job_record_t *job = find_job_record(seat->job_id);
        seat->judged_in = trial->allocator->tests;
        seat->objection = find_objection(trial, seat);
        seat->ends = MAX(job ? job->end_time : 0, trial->now + 1);
    }
    return seat;
}

static const struct lane *lane_at(const struct trial *trial, int node, int lane)
{
    return books_lane(trial->books, node, trial->kind, lane);
}

static bool lane_is_allowed(const struct trial *trial, int lane)
{
    return trial->job_state->asked_lane == JOB_STATE_NO_LANE ||
           trial->job_state->asked_lane == lane;
}

/* Whether the job could have the lane if no job ran. */
static bool lane_exists(const struct trial *trial, int node, int lane)
{
    const struct lane *cores = lane_at(trial, node, lane);
    bitstr_t *reserved = trial->reserved ? trial->reserved[node] : NULL;
    return cores->width > 0 && !(reserved && bit_overlap_any(reserved, cores->cores));
}

static bool lane_is_free(const struct trial *trial, int node, int lane)
{
    return trial->books->nodes[node].jobs_on[trial->kind][lane] == 0;
}

static long lane_cpus(const struct trial *trial, int node, int lane)
{
    const details_t *details = trial->job->details;
    struct shape shape = {.cpus_per_task = details->cpus_per_task};
    if (details->mc_ptr) {
        shape.threads_per_core = details->mc_ptr->threads_per_core;
        shape.tasks_per_core = details->mc_ptr->ntasks_per_core;
    }
    return lane_at(trial, node, lane)->width *
           shape_cpus_per_core(&shape, node_record_table_ptr[node]->tpc);
}

static long cpus_on_a_node(const struct trial *trial)
{
    return ((long)trial->job->details->min_cpus + trial->sched_job.nodes - 1) /
           trial->sched_job.nodes;
}

static uint64_t node_memory_mb(int node)
{
    const node_record_t *record = node_record_table_ptr[node];
    return record->real_memory - MIN(record->mem_spec_limit, record->real_memory);
}

static uint64_t free_memory_mb(const struct trial *trial, int node)
{
    return node_memory_mb(node) - MIN(trial->books->nodes[node].memory_mb, node_memory_mb(node));
}

static bool memory_fits(const struct trial *trial, int node)
{
    uint64_t asked_mb = trial->job->details->pn_min_memory;
    if (trial->books->nodes[node].memory_mb == 0)
        return true;
    if (asked_mb & MEM_PER_CPU)
        asked_mb = (asked_mb & ~MEM_PER_CPU) * (uint64_t)cpus_on_a_node(trial);
    return asked_mb && asked_mb <= free_memory_mb(trial, node);
}

/* Asking cons_tres */

static void offer_nothing(struct trial *trial)
{
    bit_clear_all(trial->nodes);
}

static void offer(struct trial *trial, int node, int lane)
{
    bit_set(trial->nodes, node);
    trial->barred[node] = lane_at(trial, node, lane)->others;
}

static bool ask(const struct trial *trial, slurm_list_t preemptable)
{
    bitstr_t *required = trial->job->details->req_node_bitmap;
    if (bit_set_count(trial->nodes) < (int)trial->test->min_nodes ||
        (required && !bit_super_set(required, trial->nodes)))
        return false;
    struct job_test question = *trial->test;
    question.nodes = trial->nodes;
    question.preemptable = preemptable;

    /* --cores-per-socket and --sockets-per-node have chosen the nodes already. cons_tres would
     * look for that many in the lane. */
    multi_core_data_t none = {0}, *hardware = trial->job->details->mc_ptr;
    hardware = hardware ? hardware : &none;
    uint16_t *count =
        trial->job_state->isolate ? &hardware->sockets_per_node : &hardware->cores_per_socket;
    uint16_t asked = *count;
    if (asked != NO_VAL16)
        *count = MAX(asked / LANE_COUNT, 1);
    int status = cons_tres_test_without(&trial->allocator->stock, &question, trial->barred);
    *count = asked;
    return status == SLURM_SUCCESS;
}

/* cons_tres gives only the cores that the tasks need. A part of a lane would be uneven over the
 * sockets, and the rest would be of no use to another striped job. */
static void fill_lanes(const struct trial *trial, int lane)
{
    job_resources_t *resources = trial->job->job_resrcs;
    int host = 0, first_core = 0;
    FOR_EACH_NODE (node, resources->node_bitmap) {
        const node_record_t *record = node_record_table_ptr[node];
        const struct lane *cores = lane_at(trial, node, lane);
        for (int core = 0; core < record->tot_cores; core++)
            if (bit_test(cores->cores, core))
                bit_set(resources->core_bitmap, first_core + core);
        resources->cpus[host++] = (uint16_t)(cores->width * record->tpc);
        first_core += record->tot_cores;
    }
    trial->job->total_cpus = (uint32_t)build_job_resources_cpu_array(resources);
}

/* cons_tres has given memory only for the CPUs that it picked. The rest of a lane gets its own, up
 * to half of the node's, or to what the fullest node has, as the tasks are now dealt out evenly. */
static void level_memory(const struct trial *trial)
{
    job_resources_t *resources = trial->job->job_resrcs;
    uint64_t asked = trial->job->details->pn_min_memory, most_mb = 0;
    if (!(asked & MEM_PER_CPU))
        return;
    for (uint32_t host = 0; host < resources->nhosts; host++)
        most_mb = MAX(most_mb, resources->memory_allocated[host]);
    int host = 0;
    FOR_EACH_NODE (node, resources->node_bitmap) {
        uint64_t lane_mb = (asked & ~MEM_PER_CPU) * resources->cpus[host];
        uint64_t fair_mb = MAX(most_mb, node_memory_mb(node) / LANE_COUNT);
        uint64_t level_mb = MIN(MIN(lane_mb, fair_mb), free_memory_mb(trial, node));
        resources->memory_allocated[host] = MAX(resources->memory_allocated[host], level_mb);
        host++;
    }
}

/* Whether the job can start at once on what is offered, all of which is `lane` and free. */
static bool ask_for_now(const struct trial *trial, int lane, uint64_t flags)
{
    job_record_t *job = trial->job;
    uint64_t added = (flags | TEST_NOW_ONLY) & ~job->bit_flags;
    job->bit_flags |= added;
    bool starts = !trial->books->stale && ask(trial, NULL);
    job->bit_flags &= ~added;
    if (starts && trial->test->mode == SELECT_MODE_RUN_NOW) {
        fill_lanes(trial, lane);
        level_memory(trial);
    }
    return starts;
}

/* The model's choice */

static bool is_usable(int node, int lane, bool whole, void *context)
{
    const struct trial *trial = context;
    const struct occupancy *occupancy = &trial->books->nodes[node];
    const struct seat *neighbour = occupancy->holders[!lane];
    if (!bit_test(trial->test->nodes, node) || !lane_is_allowed(trial, lane) ||
        occupancy->jobs > (neighbour && !whole))
        return false;
    return lane_exists(trial, node, lane) && memory_fits(trial, node) &&
           lane_cpus(trial, node, lane) >= cpus_on_a_node(trial);
}

static struct decision decide(struct trial *trial, int *nodes)
{
    const struct sched_job *rivals[PAIRING_MAX_RIVALS];
    struct pairing_request request = {.job = &trial->sched_job,
                                      .now_s = (double)trial->now,
                                      .usable = is_usable,
                                      .context = trial};
    /* Only backfill lets a later job pass one that does not start. A job that may preempt
     * others has no reason to give way. */
    if (xstrcmp(slurm_conf.schedtype, "sched/backfill") == 0 && !trial->test->preemptable)
        waiting_find_rivals(&trial->allocator->waiting, trial->pairing.adviser.knowledge,
                            trial->job, &request, rivals);
    return pairing_decide(&trial->pairing, &request, nodes);
}

/* The partners are the model's to choose. Among empty nodes, cons_tres knows better, by their
 * weights and switches. */
static bool ask_for_choice(struct trial *trial, const struct decision *decision, const int *nodes)
{
    offer_nothing(trial);
    for (int i = 0; i < decision->node_count; i++)
        if (trial->books->nodes[nodes[i]].jobs > 0)
            offer(trial, nodes[i], decision->lane);
    bitstr_t *shared = bit_copy(trial->nodes);
    int shared_count = bit_set_count(shared);
    if (shared_count < decision->node_count)
        FOR_EACH_NODE (node, trial->test->nodes)
            if (trial->books->nodes[node].jobs == 0 && lane_exists(trial, node, decision->lane))
                offer(trial, node, decision->lane);

    details_t *details = trial->job->details;
    details->req_node_bitmap = shared_count ? shared : NULL;
    bool starts = ask_for_now(trial, decision->lane, 0);
    details->req_node_bitmap = NULL;
    FREE_NULL_BITMAP(shared);
    return starts;
}

/* Any free lanes */

static bool ask_for_free_lanes(struct trial *trial, int lane, uint64_t flags)
{
    const char *obstacle = "resources";
    int free_lanes = 0;
    offer_nothing(trial);
    FOR_EACH_NODE (node, trial->test->nodes) {
        if (!lane_is_free(trial, node, lane) || !lane_exists(trial, node, lane))
            continue;
        free_lanes++;
        const struct seat *neighbour = holder_of(trial, node, !lane);
        if (neighbour && neighbour->objection) {
            obstacle = neighbour->objection;
            continue;
        }
        if (trial->job_state->protect_permille && books_has_stranger(trial->books, node)) {
            obstacle = objection_names[OBJECTION_PROMISE];
            continue;
        }
        if (!memory_fits(trial, node))
            obstacle = "memory";
        offer(trial, node, lane);
    }
    if (free_lanes >= (int)trial->test->min_nodes)
        trial->obstacle = obstacle;
    return ask_for_now(trial, lane, flags);
}

static bool ask_for_either_lane(struct trial *trial, uint64_t flags)
{
    for (int lane = 0; lane < LANE_COUNT; lane++)
        if (lane_is_allowed(trial, lane) && ask_for_free_lanes(trial, lane, flags))
            return true;
    return false;
}

/* Later, or by preemption */

/* The job on the floor whose end frees this lane for ours: its holder, or a neighbour that is not
 * allowed. NULL if there is neither. */
static const struct seat *last_in_the_way(const struct trial *trial, int node, int lane)
{
    const struct seat *holder = holder_of(trial, node, lane);
    const struct seat *neighbour = holder_of(trial, node, !lane);
    if (neighbour && neighbour->objection && (!holder || neighbour->ends > holder->ends))
        return neighbour;
    return holder;
}

static int by_time(const void *a, const void *b)
{
    time_t first = *(const time_t *)a, second = *(const time_t *)b;
    return (first > second) - (first < second);
}

/* When enough nodes will have this lane free, as far as the floor tells. */
static time_t earliest_start(const struct trial *trial, int lane)
{
    time_t *ready = xcalloc(trial->books->node_count + 1, sizeof *ready);
    uint32_t count = 0, needed = trial->test->min_nodes;
    FOR_EACH_NODE (node, trial->test->nodes) {
        const struct seat *seat = last_in_the_way(trial, node, lane);
        if (seat)
            ready[count++] = seat->ends;
        else if (lane_is_free(trial, node, lane) && --needed == 0)
            break;
    }
    qsort(ready, needed ? count : 0, sizeof *ready, by_time);
    time_t start = needed == 0 ? trial->now : needed <= count ? ready[needed - 1] : NEVER;
    xfree(ready);
    return start;
}

/* To have cons_tres wait for a neighbour, it is asked for that neighbour's lane. To have it wait
 * for all the jobs that hold a part of a lane, it is asked for as many CPUs as a lane has. */
static bool ask_for_later(struct trial *trial, int lane, bool whole_lanes)
{
    details_t *details = trial->job->details;
    uint32_t asked_cpus = details->pn_min_cpus;
    long narrowest = UINT16_MAX;
    bool partly_held = false;
    offer_nothing(trial);
    FOR_EACH_NODE (node, trial->test->nodes) {
        if (!lane_exists(trial, node, lane))
            continue;
        const struct seat *seat = last_in_the_way(trial, node, lane);
        bool other_lane = seat && seat->job_state.isolate == trial->job_state->isolate;
        offer(trial, node, other_lane ? seat->lane : lane);
        partly_held |= !other_lane && !lane_is_free(trial, node, lane);
        narrowest = MIN(narrowest, lane_cpus(trial, node, other_lane ? seat->lane : lane));
    }
    if (whole_lanes && partly_held)
        details->pn_min_cpus = MAX(asked_cpus, (uint32_t)narrowest);
    bool found = (whole_lanes || partly_held) && ask(trial, trial->test->preemptable);
    details->pn_min_cpus = asked_cpus;
    return found;
}

/* Otherwise cons_tres has only found a part of a lane that happens to be free. */
static bool preempts(const struct trial *trial)
{
    slurm_list_t *preempted = trial->test->preempted;
    if (slurm_conf.preempt_mode & PREEMPT_MODE_GANG ||
        (preempted && *preempted && list_count(*preempted) > 0))
        return true;
    free_job_resources(&trial->job->job_resrcs);
    return false;
}

static bool ask_about_the_future(struct trial *trial)
{
    bool estimate = trial->test->mode == SELECT_MODE_WILL_RUN;
    if (!trial->test->preemptable && (!estimate || trial->job->bit_flags & TEST_NOW_ONLY))
        return false;
    int first = earliest_start(trial, 1) < earliest_start(trial, 0);
    for (int i = 0; i < LANE_COUNT; i++) {
        int lane = first ^ i;
        if (!lane_is_allowed(trial, lane))
            continue;
        /* With memory for each CPU, a whole lane's worth may be more than a node has. */
        if (estimate ? ask_for_later(trial, lane, true) || ask_for_later(trial, lane, false)
                     : ask_for_later(trial, lane, true) && preempts(trial))
            return true;
    }
    return false;
}

/* The test */

static void advise(const struct trial *trial, const struct decision *decision)
{
    if (decision->verdict == VERDICT_STRIPE)
        info("weft: advice for JobId=%u: lane %d beside JobId=%u, at %.2f times compact speed",
             trial->job->job_id, decision->lane, decision->other_job, decision->speedup);
    else
        info("weft: advice for JobId=%u: wait (%s, JobId=%u)", trial->job->job_id,
             objection_names[decision->objection], decision->other_job);
}

static bool start_anywhere(struct trial *trial, int *nodes)
{
    if (!ask_for_either_lane(trial, 0))
        return false;
    if (trial->test->mode == SELECT_MODE_RUN_NOW) {
        struct decision decision = decide(trial, nodes);
        advise(trial, &decision);
    }
    return true;
}

static bool start_well(struct trial *trial, int *nodes)
{
    /* The sockets next to its devices matter more to a job than its partner does. */
    if (trial->job_state->isolate && trial->job->gres_list_req &&
        ask_for_either_lane(trial, GRES_ENFORCE_BIND))
        return true;
    if (trial->job->details->req_node_bitmap)
        return ask_for_either_lane(trial, 0);

    struct decision decision = decide(trial, nodes);
    trial->stands_aside = decision.verdict == VERDICT_DEFER;
    if (decision.objection == OBJECTION_BETTER_PARTNER) {
        trial->obstacle = objection_names[decision.objection];
        return false;
    }
    return (decision.verdict == VERDICT_STRIPE && ask_for_choice(trial, &decision, nodes)) ||
           ask_for_either_lane(trial, 0);
}

int allocate_lane(struct allocator *allocator, const struct profiles *profiles,
                  const struct job_test *test, struct job_state *job_state)
{
    struct books *books = &allocator->books;
    int node_count = (int)MAX(test->min_nodes, MIN(test->req_nodes, (uint32_t)books->node_count));
    struct trial trial = {
        .allocator = allocator,
        .books = books,
        .test = test,
        .job = test->job,
        .job_state = job_state,
        .kind = lane_kind_of(job_state),
        .sched_job = job_to_sched_job(test->job, job_state, profiles, node_count),
        .pairing = {&allocator->policy.pairing, books->lane_map, adviser_of_profiles(profiles)},
        .now = time(NULL),
        .reserved = reserved_cores_take(&allocator->stock, test),
        .nodes = bit_copy(test->nodes),
        .barred = xcalloc(books->node_count + 1, sizeof(bitstr_t *)),
        .obstacle = objection_names[OBJECTION_NO_LANES],
    };
    allocator->tests++;

    int *nodes = xcalloc(node_count, sizeof *nodes);
    bool starts = (allocator->policy.advise ? start_anywhere : start_well)(&trial, nodes);
    bool found = starts || (!trial.stands_aside && ask_about_the_future(&trial));
    if (found)
        bit_copybits(test->nodes, trial.nodes);
    snprintf(job_state->waits, sizeof job_state->waits, "%s", starts ? "" : trial.obstacle);

    xfree(nodes);
    xfree(trial.barred);
    FREE_NULL_BITMAP(trial.nodes);
    reserved_cores_release(&allocator->stock, trial.reserved);
    return found ? SLURM_SUCCESS : SLURM_ERROR;
}
