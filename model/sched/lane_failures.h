/* The applications that have failed on a lane that they did not ask for.
 *
 * Such an application runs as written from then on. If it fails there too, before it has completed
 * once, the lane was not the cause, and it is forgotten.
 */
#ifndef WEFT_MODEL_SCHED_LANE_FAILURES_H
#define WEFT_MODEL_SCHED_LANE_FAILURES_H

#include <stdbool.h>

#include "common/util/vector.h"
#include "model/profile/profile.h"

/* Beyond either limit, the oldest is forgotten. */
#define LANE_FAILURES_MAX 5000
#define LANE_FAILURES_MAX_PER_USER 200

struct lane_failure {
    struct profile_key key; /* of any size */
    bool confirmed;         /* it has completed as written since */
};

struct lane_failures {
    VECTOR(struct lane_failure) list; /* the oldest first */
};

bool lane_failures_has(const struct lane_failures *failures, uint32_t uid, const char *name);

/* These return whether anything has changed. */
bool lane_failures_add(struct lane_failures *failures, uint32_t uid, const char *name);
bool lane_failures_ran_as_written(struct lane_failures *failures, uint32_t uid, const char *name,
                                  bool failed);

#endif
