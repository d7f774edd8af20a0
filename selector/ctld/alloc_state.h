/* Which lanes and how much memory the running jobs hold, kept up as jobs start and end.
 *
 * cons_tres's own books decide what is given out. These let Weft choose what to ask it for without
 * scanning jobs. They cover every job; those that hold one lane are on the floor as well.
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
    int lane;               /* JOB_STATE_NO_LANE unless it is on the floor */
    struct job_state state; /* as at its start; only on the floor */
    bool beside_unmapped;   /* it has shared a node with a job that is not on the floor */

    /* What the test numbered `judged_in` made of it. */
    uint64_t rated_in;
    const char *conflict;
    time_t end_time;

    LIST_ENTRY(job_alloc) link;
    int node_count;
    struct node_alloc nodes[];
};

struct node_usage {
    const struct geometry *geometry; /* by which its jobs were counted */
    int jobs;
    int jobs_on[LANE_KIND_COUNT][LANE_COUNT];
    uint64_t memory_mb;
    struct job_alloc *holders[LANE_COUNT];
};

/* All zero is empty. */
struct alloc_state {
    uint64_t fingerprint; /* of the nodes */
    bool stale;           /* a busy node has other lanes now, as its system cores became known */
    int node_count;
    int protected_count; /* of the jobs on the floor */
    struct node_usage *nodes;
    struct geometry *geometries;
    struct lane_map *lane_map;
    struct id_map by_job;
    LIST_HEAD(, job_alloc) jobs;
};

/* If the books are stale, or were made for other nodes, starts anew from the running jobs.
 * Returns whether the books can be used. */
bool alloc_state_refresh(struct alloc_state *allocs, const struct profiles *profiles);
void alloc_state_clear(struct alloc_state *allocs);

const struct lane *alloc_state_lane(struct alloc_state *allocs, int node, enum lane_kind kind,
                                    int lane);
struct job_alloc *alloc_state_find(const struct alloc_state *allocs, uint32_t job_id);

/* Whether a job that is not on the floor runs there. */
bool alloc_state_has_unmapped_job(const struct alloc_state *allocs, int node);

/* Clears the nodes on which a protected job runs. */
void alloc_state_exclude_protected(const struct alloc_state *allocs, bitstr_t *nodes);

/* Enters what the job holds now, in place of what it held. Returns NULL if that is nothing. */
struct job_alloc *alloc_state_add(struct alloc_state *allocs, const struct profiles *profiles,
                                  const job_record_t *job);

/* Takes the job out, if it is there. Returns whether it is known whom it ran beside, and then
 * fills in *exposure, which may be NULL. */
bool alloc_state_remove(struct alloc_state *allocs, const struct profiles *profiles,
                        uint32_t job_id, struct exposure *exposure);

#endif
