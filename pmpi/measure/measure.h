/* Times one MPI call. This is the hot path: see tests/bench/overhead before changing it. */
#ifndef WEFT_PMPI_MEASURE_MEASURE_H
#define WEFT_PMPI_MEASURE_MEASURE_H

#include <stdbool.h>
#include <stdint.h>

#include "pmpi/core/abi.h"
#include "pmpi/core/action.h"
#include "pmpi/core/thread.h"
#include "pmpi/measure/forward.h"
#include "pmpi/measure/payload.h"
#include "pmpi/measure/slack.h"
#include "pmpi/measure/traffic.h"

/* Measuring runs between these. The calling thread becomes the main one. */
void measure_start(struct interest interest);
void measure_stop(void);

/* How many threads have made a timed call. */
int measure_thread_count(void);

/* A wrapper tries this first. If it succeeds, the wrapper makes the call and passes the result
 * through a measure_*_end(). `caller` and `frame` are as for site_find(). */
static inline bool measure_begin(const struct call *call, word caller, const word *frame)
{
    uint64_t now = clock_ticks();
    if (__builtin_expect(now >= self.quick_until_ticks, 0))
        return false;
    self.quick_until_ticks = 0;
    self.start_ticks = now;
    self.call = call;
    self.caller = caller;
    self.frame = frame;
    return true;
}

/* The shortest phase for which the counters are read or a hook runs. */
extern uint64_t notable_phase_ticks __attribute__((visibility("hidden")));

static inline void phase_begin(uint64_t now_ticks)
{
    self.phase_start_ticks = now_ticks;
    self.quick_until_ticks = now_ticks + notable_phase_ticks;
}

static inline void count_call(struct site *site, uint64_t ticks)
{
    site_tally(site, ticks);
    self.start_ticks = 0;
    self.mpi_ticks += ticks;
}

int measure_end(int result, const word *args, uint64_t end_ticks);

int measure_brief_collective_end(const word *args, uint64_t end_ticks, handle comm);
/* For SHAPE_BLOCK, and for SHAPE_BLOCKS. */
int measure_long_block_end(const word *args, uint64_t end_ticks, handle comm, uint32_t count,
                           handle type);
int measure_long_blocks_end(const word *args, uint64_t end_ticks, handle comm, uint32_t count,
                            handle type);

/* A faster form for a blocking collective over a whole communicator. In a large job none is brief.
 */
__attribute__((always_inline)) static inline int
measure_collective_end(const struct call row, int result, const word *args)
{
    if (__builtin_expect(result != MPI_SUCCESS, 0))
        return measure_end(result, args, clock_ticks());
    uint64_t end_ticks = clock_ticks();
    if (end_ticks - self.start_ticks < brief_ticks)
        return measure_brief_collective_end(args, end_ticks, args[row.comm]);
    if (row.shape == SHAPE_NONE)
        return measure_long_block_end(args, end_ticks, args[row.comm], 0, 0);
    if ((row.shape != SHAPE_BLOCK && row.shape != SHAPE_BLOCKS) ||
        (row.large && args[row.count] > UINT32_MAX))
        return measure_end(MPI_SUCCESS, args, end_ticks);
    return (row.shape == SHAPE_BLOCK ? measure_long_block_end : measure_long_blocks_end)(
        args, end_ticks, args[row.comm], (uint32_t)args[row.count], args[row.type]);
}

/* The most that a call can have moved, or UINT32_MAX or more if that takes more work. */
__attribute__((always_inline)) static inline uint64_t
message_bytes_quickly(const struct call row, struct site *site, const word *args)
{
    if (row.shape == SHAPE_NONE)
        return 0;
    if (row.large && (args[row.count] > UINT32_MAX || args[1] > UINT32_MAX))
        return UINT32_MAX;
    uint64_t bytes = payload_bytes_at(&site->last_type, (uint32_t)args[row.count], args[row.type]);
    if (row.shape == SHAPE_EXCHANGE)
        bytes += payload_bytes_quickly((uint32_t)args[1], args[2]);
    return bytes;
}

/* A faster form for a call that sends, receives, posts or waits, and is not a poll. `row` is a
 * constant, so the compiler keeps only what applies to it. */
__attribute__((always_inline)) static inline int measure_message_end(const struct call row,
                                                                     int result, const word *args)
{
    if (__builtin_expect(result != MPI_SUCCESS, 0))
        return measure_end(result, args, clock_ticks());
    uint64_t end_ticks = clock_ticks(), ticks = end_ticks - self.start_ticks;
    struct site *site =
        ticks < brief_ticks ? site_find_quickly(self.call, self.caller, &self.frame) : NULL;
    if (__builtin_expect(!site ||
                             !traffic_join_quickly(&self.traffic, &row,
                                                   message_bytes_quickly(row, site, args), ticks),
                         0))
        return measure_end(MPI_SUCCESS, args, end_ticks);
    count_call(site, ticks);
    self.empty_poll_end_ticks = 0;
    if (row.kind == KIND_POST) {
        phase_begin(self.phase_start_ticks);
    } else {
        rank_state.heartbeat->beats++;
        phase_begin(end_ticks);
    }
    return MPI_SUCCESS;
}

/* If measure_begin() returns false, this makes the call and times it. `next` caches the function to
 * call; `profiling` selects its PMPI_ name. */
int measure_slowly(const struct call *call, const word *args, any_function **next, bool profiling,
                   word caller, const word *frame);

/* Only a status gives the size of a received message, so supply one if the application ignores it.
 */
static inline void status_supply(word *argument, any_status *spare)
{
    if (*argument == mpi.status_ignore)
        *argument = (word)spare;
}

#endif
