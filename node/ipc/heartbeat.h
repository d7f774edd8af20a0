/* Memory that one step's ranks on a node share with the node agent: the ranks write heartbeats,
 * and the agent writes the job's sharing usage.
 *
 * It is a System V segment. The job cannot shrink that under the agent, it needs no path and no
 * descriptor that mpirun might close, and it vanishes with its last user. The job can write
 * anything into it, so the agent reads only counters from it. Needs only libc.
 */
#ifndef WEFT_NODE_IPC_HEARTBEAT_H
#define WEFT_NODE_IPC_HEARTBEAT_H

#include <stdatomic.h>
#include <stdint.h>
#include <sys/types.h>

#include "common/comment/sharing_usage.h"

/* Holds the segment's id. */
#define HEARTBEAT_VARIABLE "WEFT_HEARTBEAT"
#define HEARTBEAT_SLOTS 1024

struct heartbeat_slot {
    _Alignas(64) uint64_t beats;
    uint64_t done, total; /* the application's own units of work; 0 if it reports none */
    /* Under --protect=deadline: 1 + the thousandths of its speed that the job can lose; or else 0.
     */
    uint64_t allowed_loss;
};

/* The agent's results so far. */
struct heartbeat_status {
    struct sharing_usage usage;
    double speed;             /* sharing_usage_speed() */
    int64_t predicted_end_ns; /* on CLOCK_MONOTONIC, as predicted half-way; 0 if there is none */
};

struct heartbeat_page {
    uint64_t format;
    uint32_t job_id;
    atomic_uint claims;
    struct heartbeat_status status;
    struct heartbeat_slot slots[HEARTBEAT_SLOTS];
};

/* Creates a segment owned by `uid`, and attaches it. */
struct heartbeat_page *heartbeat_create(uint32_t job_id, uid_t uid, int *id, struct errmsg *err);

/* NULL unless the segment is a heartbeat page of this release's format, and, if `creator` is not
 * 0, made by that process. */
struct heartbeat_page *heartbeat_attach(int id, pid_t creator);
void heartbeat_detach(struct heartbeat_page *page);

/* A slot for one rank to write. */
struct heartbeat_slot *heartbeat_claim(struct heartbeat_page *page);

/* Adds all ranks' counters to `sum`. They may wrap around. Its `allowed_loss` becomes the least
 * that is set. */
void heartbeat_add(const struct heartbeat_page *page, struct heartbeat_slot *sum);

#endif
