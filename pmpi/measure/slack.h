/* Estimates the slack of each call, and corrects the estimates with what other ranks have measured.
 * Every function takes measure_lock() itself. */
#ifndef WEFT_PMPI_MEASURE_SLACK_H
#define WEFT_PMPI_MEASURE_SLACK_H

#include <stdbool.h>
#include <stdint.h>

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
/* For a blocking collective. `provisional` means that slack_reconcile() is expected to follow. */
uint64_t slack_of_collective(const struct timing *timing, bool provisional);

/* Replaces a collective's estimate by what the ranks measured together. */
void slack_reconcile(struct site *site, const struct reconciled *collective,
                     uint64_t estimate_ticks, bool was_last);

/* At the end: closes the thread's last episode. If `world.agreed`, all ranks then compare their
 * costs per byte, and time that was wrongly counted as transfer becomes slack. */
void slack_finish(struct traffic *traffic);

/* A copy of the timeline, whose times count from `world.start_ticks`. Takes no lock. */
struct timeline slack_timeline(void);

#endif
