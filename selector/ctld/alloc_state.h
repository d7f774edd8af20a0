/* The lanes and memory that running jobs hold, updated as jobs start and end.
 *
 * cons_tres decides from its own records what is allocated. This copy lets Weft choose what to ask
 * it for without scanning the job list. It covers every job that runs or is suspended. Spread jobs,
 * and striped jobs with the same lane on all their nodes, are also in the lane map while they run.
 * The others are called unmapped. Under gang scheduling several jobs can hold one lane, and the one
 * whose turn it is enters the map when the one before has left it.
 */
#ifndef WEFT_SELECTOR_CTLD_ALLOC_STATE_H
#define WEFT_SELECTOR_CTLD_ALLOC_STATE_H

#include <sys/queue.h>

#include "common/util/id_map.h"
#include "model/sched/pairing.h"
#include "selector/shared/geometry.h"

/* What a job holds on one node. */
struct node_alloc {
    struct job_alloc *job;
    LIST_ENTRY(node_alloc) link;
    int node;
    uint64_t memory_mb;
    bool touches[LANE_KIND_COUNT][LANE_COUNT];
};

/* A running or suspended job. */
struct job_alloc {
    uint32_t job_id;
    time_t start_time;
    bool suspended;
    int held_lane;        /* the lane that its cores form on every node, or JOB_STATE_NO_LANE */
    int lane;             /* the same, but JOB_STATE_NO_LANE while the job is unmapped */
    bool beside_unmapped; /* it has shared a node with an unmapped job that was running */

    /* As they were when the job was added. */
    bool asked_for_lanes; /* it is striped or spread; otherwise `sched_job` is not set */
    struct job_state state;
    struct sched_job sched_job;

    /* Cached for the job tests with the numbers `rated_in` and `ranked_in`. */
    uint64_t rated_in, ranked_in;
    enum pairing_reason conflict; /* why the tested job may not share its nodes */
    int rank;                     /* its place among the jobs that the tested one may preempt */

    LIST_ENTRY(job_alloc) link;
    int node_count;
    struct node_alloc nodes[];
};

struct node_usage {
    const struct geometry *geometry; /* the one by which its jobs were counted */
    LIST_HEAD(, node_alloc) allocs;
    int jobs;
    int suspended_jobs, lane_jobs, protected_jobs; /* among those; lane jobs asked for lanes */
    int jobs_on[LANE_KIND_COUNT][LANE_COUNT];
    uint64_t memory_mb;
    struct job_alloc *holders[LANE_COUNT];
};

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares `alloc` */
#define FOR_EACH_ALLOC_ON(alloc, usage)                                                            \
    for (const struct node_alloc *alloc = LIST_FIRST(&(usage)->allocs); alloc;                     \
         alloc = LIST_NEXT(alloc, link))
/* NOLINTEND(bugprone-macro-parentheses) */

/* All zero is empty. */
struct alloc_state {
    uint64_t fingerprint; /* a hash of the node table */
    bool stale; /* a busy node's specialised cores have become known, or cons_tres disagrees */
    int node_count;
    int mapped_jobs, protected_jobs;
    bitstr_t *busy; /* the nodes on which any job holds cores */
    struct node_usage *nodes;
    struct geometry *geometries;
    struct lane_map *lane_map;
    struct id_map by_job;
    LIST_HEAD(, job_alloc) jobs;
};

/* Rebuilds the state from the running jobs if it is stale or the node table has changed. Returns
 * false if out of memory. */
bool alloc_state_refresh(struct alloc_state *allocs, const struct profiles *profiles);
void alloc_state_clear(struct alloc_state *allocs);

const struct lane *alloc_state_lane(struct alloc_state *allocs, int node, enum lane_kind kind,
                                    int lane);
struct job_alloc *alloc_state_find(const struct alloc_state *allocs, uint32_t job_id);

static inline bool job_alloc_is_protected(const struct job_alloc *alloc)
{
    return alloc->held_lane != JOB_STATE_NO_LANE && alloc->state.protect_permille > 0;
}

/* The job must hold a lane. */
static inline const struct lane *job_alloc_lane(struct alloc_state *allocs,
                                                const struct job_alloc *alloc, int node)
{
    return alloc_state_lane(allocs, node, lane_kind_of(&alloc->state), alloc->held_lane);
}

/* Records what the job holds, replacing any earlier record. Returns NULL if it holds nothing. */
struct job_alloc *alloc_state_add(struct alloc_state *allocs, const struct profiles *profiles,
                                  const job_record_t *job);

/* Lowers the job's memory to at most this much on each node. */
void alloc_state_limit_memory(struct alloc_state *allocs, uint32_t job_id, uint64_t memory_mb);

/* Call this before Slurm changes the job's state. A suspended job keeps its lane. */
void alloc_state_set_suspended(struct alloc_state *allocs, const struct profiles *profiles,
                               uint32_t job_id, bool suspended);

/* For a job that starts or resumes: if it holds a lane, writes that and its partners into its job
 * state, and it into theirs. */
void alloc_state_record_start(const struct alloc_state *allocs, job_record_t *job);

/* Removes the job, if it is there. Returns whether its partners are known, and if so fills in
 * *exposure, which may be NULL. */
bool alloc_state_remove(struct alloc_state *allocs, const struct profiles *profiles,
                        uint32_t job_id, struct exposure *exposure);

#endif
