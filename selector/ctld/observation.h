/* What a job that has just ended teaches about its application. */
#ifndef WEFT_SELECTOR_CTLD_OBSERVATION_H
#define WEFT_SELECTOR_CTLD_OBSERVATION_H

#include "selector/ctld/alloc_state.h"

struct observation {
    struct profile_key key;
    struct run run;
};

/* Takes the job out of the books. Returns whether there is anything to learn. */
bool observation_take(struct alloc_state *allocs, const struct profiles *profiles,
                      const job_record_t *job, struct observation *observation);

#endif
