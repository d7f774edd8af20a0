/* The lanes and memory that running jobs hold, updated as jobs start and end.
 *
 * cons_tres decides from its own records what is allocated. This copy lets Weft choose what to ask
 * it for without scanning the job list. It covers every job. Spread jobs, and striped jobs with the
 * same lane on all their nodes, are also in the lane map; the others are called unmapped.
 */
#ifndef WEFT_SELECTOR_CTLD_ALLOC_STATE_H
#define WEFT_SELECTOR_CTLD_ALLOC_STATE_H

#include <sys/queue.h>

#include "common/util/id_map.h"
#include "model/sched/lane_map.h"
#include "selector/shared/geometry.h"

/* What a job holds on one node. */
struct node_alloc {
    int node;
    uint64_t memory_mb;
    bool touches[LANE_KIND_COUNT][LANE_COUNT];
};

/* A running job. */
struct job_alloc {
    uint32_t job_id;
    int lane;               /* JOB_STATE_NO_LANE for an unmapped job */
    struct job_state state; /* as it was when the job was added; only for a mapped job */
    bool beside_unmapped;   /* it has shared a node with an unmapped job */

    /* Cached for the job test with the number `rated_in`. */
    uint64_t rated_in;
    const char *conflict; /* why the tested job may not be its partner, or NULL */
    time_t end_time;

    LIST_ENTRY(job_alloc) link;
    int node_count;
    struct node_alloc nodes[];
};

struct node_usage {
    const struct geometry *geometry; /* the one by which its jobs were counted */
    int jobs;
    int jobs_on[LANE_KIND_COUNT][LANE_COUNT];
    uint64_t memory_mb;
    struct job_alloc *holders[LANE_COUNT];
};

/* All zero is empty. */
struct alloc_state {
    uint64_t fingerprint; /* a hash of the node table */
    bool stale; /* a busy node's lanes have changed, because its specialised cores became known */
    int node_count;
    int protected_count; /* among the mapped jobs */
    bitstr_t *busy;      /* the nodes on which any job runs */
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

bool alloc_state_has_unmapped_job(const struct alloc_state *allocs, int node);

/* Removes the nodes on which a protected job runs from `nodes`. */
void alloc_state_exclude_protected(const struct alloc_state *allocs, bitstr_t *nodes);

/* Records what the job holds, replacing any earlier record. Returns NULL if it holds nothing. */
struct job_alloc *alloc_state_add(struct alloc_state *allocs, const struct profiles *profiles,
                                  const job_record_t *job);

/* Writes a new mapped job's lane and partners into its job state, and it into theirs. */
void alloc_state_record_start(const struct alloc_state *allocs, const struct job_alloc *alloc,
                              job_record_t *job);

/* Removes the job, if it is there. Returns whether its partners are known, and if so fills in
 * *exposure, which may be NULL. */
bool alloc_state_remove(struct alloc_state *allocs, const struct profiles *profiles,
                        uint32_t job_id, struct exposure *exposure);

#endif
