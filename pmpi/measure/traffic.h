/* Groups one thread's point-to-point calls into the episodes of model/slack/transfer.h. An episode
 * lasts from the first call that posts something until that has been waited for. */
#ifndef WEFT_PMPI_MEASURE_TRAFFIC_H
#define WEFT_PMPI_MEASURE_TRAFFIC_H

#include "model/slack/transfer.h"
#include "pmpi/core/thread.h"

/* A receive that stays posted for the whole run must not make it all one episode. */
#define BLOCKING_CALLS_IN_EPISODE 32

__attribute__((always_inline)) static inline bool call_completes(const struct call *call)
{
    return call->kind == KIND_COMPLETE || call->kind == KIND_POLL;
}

/* If so, the last episode must be closed before the call is added. */
__attribute__((always_inline)) static inline bool
traffic_begins_episode(const struct traffic *traffic, const struct call *call)
{
    return !traffic->in_flight && !call_completes(call);
}

/* `empty_poll` marks a poll that found nothing. */
__attribute__((always_inline)) static inline void
traffic_join(struct traffic *traffic, const struct call *call, uint64_t bytes, bool empty_poll)
{
    if (call_completes(call)) {
        traffic->in_flight &= empty_poll;
        return;
    }
    if (!traffic->in_flight)
        traffic->episode.style = call->kind == KIND_POST         ? TRANSFER_POSTED
                                 : call->shape == SHAPE_EXCHANGE ? TRANSFER_EXCHANGE
                                                                 : TRANSFER_ONE_WAY;
    traffic->episode.bytes += bytes;
    if (call->kind == KIND_POST) {
        traffic->in_flight = true;
        traffic->blocking_calls = 0;
    } else if (traffic->in_flight && call->kind != KIND_PEEK) {
        traffic->in_flight = ++traffic->blocking_calls < BLOCKING_CALLS_IN_EPISODE;
    }
}

/* The fast path for a brief call while the episode is below TRANSFER_MIN_BYTES. Returns false
 * otherwise. */
__attribute__((always_inline)) static inline bool traffic_join_quickly(struct traffic *traffic,
                                                                       const struct call *call,
                                                                       uint64_t bytes,
                                                                       uint64_t ticks)
{
    if (traffic->episode.bytes + bytes >= TRANSFER_MIN_BYTES)
        return false;
    if (traffic_begins_episode(traffic, call))
        traffic->episode.bytes = traffic->episode.ticks = 0;
    traffic_join(traffic, call, bytes, false);
    traffic->episode.ticks += ticks;
    return true;
}

#endif
