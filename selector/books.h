/* Which lanes and how much memory the running jobs hold, kept up as jobs start and end.
 *
 * cons_tres's own books decide what is given out. These let Weft choose what to ask it for without
 * scanning jobs. They cover every job; those that hold one lane are on the floor as well.
 */
#ifndef WEFT_SELECTOR_BOOKS_H
#define WEFT_SELECTOR_BOOKS_H

#include <sys/queue.h>

#include "common/util/id_map.h"
#include "model/sched/lane_map.h"
#include "selector/geometry.h"

/* What a job holds on one node. */
struct stake {
    int node;
    uint64_t memory_mb;
    bool touches[LANE_KIND_COUNT][LANE_COUNT];
};

/* A running job. */
struct seat {
    uint32_t job_id;
    int lane;                   /* JOB_STATE_NO_LANE unless it is on the floor */
    struct job_state job_state; /* as at its start; only on the floor */
    bool crowded;               /* it has shared a node with a job that is not on the floor */

    /* What the test numbered `judged_in` made of it. */
    uint64_t judged_in;
    const char *objection;
    time_t ends;

    LIST_ENTRY(seat) among_all;
    int stake_count;
    struct stake stakes[];
};

struct occupancy {
    const struct geometry *geometry; /* by which its jobs were counted */
    int jobs;
    int jobs_on[LANE_KIND_COUNT][LANE_COUNT];
    uint64_t memory_mb;
    struct seat *holders[LANE_COUNT];
};

/* All zero is empty. */
struct books {
    uint64_t fingerprint; /* of the nodes */
    bool stale;           /* a busy node has other lanes now, as its system cores became known */
    int node_count;
    int protected_count; /* of the jobs on the floor */
    struct occupancy *nodes;
    struct geometry *geometries;
    struct lane_map *lane_map;
    struct id_map by_job;
    LIST_HEAD(, seat) seats;
};

/* If the books are stale, or were made for other nodes, starts anew from the running jobs.
 * Returns whether the books can be used. */
bool books_follow_nodes(struct books *books, const struct profiles *profiles);
void books_clear(struct books *books);

const struct lane *books_lane(struct books *books, int node, enum lane_kind kind, int lane);
struct seat *books_seat(const struct books *books, uint32_t job_id);

/* Whether a job that is not on the floor runs there. */
bool books_has_stranger(const struct books *books, int node);

/* Clears the nodes on which a protected job runs. */
void books_clear_protected(const struct books *books, bitstr_t *nodes);

/* Enters what the job holds now, in place of what it held. Returns NULL if that is nothing. */
struct seat *books_enter(struct books *books, const struct profiles *profiles,
                         const job_record_t *job);

/* Takes the job out, if it is there. Returns whether it is known whom it ran beside, and then
 * fills in *exposure, which may be NULL. */
bool books_leave(struct books *books, const struct profiles *profiles, uint32_t job_id,
                 struct exposure *exposure);

#endif
