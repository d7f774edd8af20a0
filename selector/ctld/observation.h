/* What the profiles can learn from a job that has just ended. */
#ifndef WEFT_SELECTOR_CTLD_OBSERVATION_H
#define WEFT_SELECTOR_CTLD_OBSERVATION_H

#include "model/sched/yield.h"
#include "selector/ctld/alloc_state.h"

struct observation {
    struct profile_key key;
    struct run run;
    struct lane_run lane_run; /* all but its speed-up, if the job got a lane automatically; or 0 */
};

/* Removes the job from `allocs`. Returns whether observation->run holds anything to learn from. */
bool observation_take(struct alloc_state *allocs, const struct profiles *profiles,
                      const job_record_t *job, struct observation *observation);

#endif
