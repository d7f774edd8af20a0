/* Estimates the slack of each call, and corrects the estimates with what other ranks have measured.
 * Unless stated otherwise, a function takes measure_lock() itself. */
#ifndef WEFT_PMPI_MEASURE_SLACK_H
#define WEFT_PMPI_MEASURE_SLACK_H

#include <stdbool.h>
#include <stdint.h>

#include "common/util/array.h"
#include "model/slack/timeline.h"
#include "pmpi/core/action.h"
#include "pmpi/core/thread.h"
#include "pmpi/measure/sites.h"

#define TIMELINE_STEP_S 1e-3 /* at first */

/* A shorter call has not waited, unless it is a poll that found nothing. */
extern uint64_t brief_ticks __attribute__((visibility("hidden")));

/* A call that has returned. */
struct timing {
    struct site *site;
    uint64_t start_ticks;
    uint64_t ticks;
    uint64_t bytes;
};

void slack_start(void);

/* These estimate a call's slack, add it to the totals and return it. */

/* For any call that is not a collective. `empty_poll` marks a poll that found nothing. */
uint64_t slack_of_message(struct traffic *traffic, const struct timing *timing, bool empty_poll);
/* For a blocking collective. `provisional` means that a comparison is expected to follow. */
uint64_t slack_of_collective(const struct timing *timing, bool provisional);

/* The caller of the next four functions holds measure_lock(). */

/* The cell of the timeline that was used last, and the ticks that it covers. */
extern struct slack_cell {
    uint64_t from_ticks, until_ticks;
    int64_t *slack_ticks;
} slack_cell __attribute__((visibility("hidden")));

/* Adds `ticks` from `start_ticks` on to the timeline, takes away `old_ticks`, and moves slack_cell
 * to the end of them. */
void slack_timeline_replace(uint64_t start_ticks, uint64_t old_ticks, uint64_t ticks);

static inline bool slack_cell_covers(uint64_t start_ticks, uint64_t end_ticks)
{
    return start_ticks >= slack_cell.from_ticks && end_ticks <= slack_cell.until_ticks;
}

/* Adds to the totals, for a call that slack_cell covers. */
static inline void slack_add_in_cell(struct site *site, uint64_t ticks)
{
    site->slack_ticks += ticks;
    rank_state.slack_ticks += ticks;
    *slack_cell.slack_ticks += (int64_t)ticks;
}

/* Replaces a call's slack. It is placed at the start of the call: a rank waits first, and transfers
 * once its peer has arrived. */
static inline void slack_replace(struct site *site, uint64_t start_ticks, uint64_t old_ticks,
                                 uint64_t ticks)
{
    if (__builtin_expect(slack_cell_covers(start_ticks, start_ticks + MAX(old_ticks, ticks)), 1)) {
        slack_add_in_cell(site, ticks - old_ticks);
        return;
    }
    site->slack_ticks += ticks - old_ticks;
    rank_state.slack_ticks += ticks - old_ticks;
    slack_timeline_replace(start_ticks, old_ticks, ticks);
}

/* At the end: closes the thread's last episode. If `world.agreed`, all ranks then compare their
 * costs per byte, and time that was wrongly counted as transfer becomes slack. */
void slack_finish(struct traffic *traffic);

/* A copy of the timeline, whose times count from `world.start_ticks`. Takes no lock. */
struct timeline slack_timeline(void);

#endif
