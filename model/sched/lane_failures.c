#include "model/sched/lane_failures.h"

#include <string.h>

static struct lane_failure *find(const struct lane_failures *failures, uint32_t uid,
                                 const char *name)
{
    if (failures->list.count == 0)
        return NULL;
    struct profile_key key = profile_key_make(uid, name ? name : "", PROFILE_ANY_SIZE);
    for (size_t i = 0; i < failures->list.count; i++) {
        struct lane_failure *failure = &failures->list.items[i];
        if (failure->key.uid == uid && strcmp(failure->key.name, key.name) == 0)
            return failure;
    }
    return NULL;
}

static void forget(struct lane_failures *failures, struct lane_failure *failure)
{
    const struct lane_failure *last = &failures->list.items[--failures->list.count];
    memmove(failure, failure + 1, (size_t)(last - failure) * sizeof *failure);
}

bool lane_failures_has(const struct lane_failures *failures, uint32_t uid, const char *name)
{
    return find(failures, uid, name) != NULL;
}

bool lane_failures_add(struct lane_failures *failures, uint32_t uid, const char *name)
{
    if (find(failures, uid, name))
        return false;
    size_t own = 0, oldest = 0;
    for (size_t i = failures->list.count; i-- > 0;)
        if (failures->list.items[i].key.uid == uid && ++own == LANE_FAILURES_MAX_PER_USER)
            oldest = i;
    if (own == LANE_FAILURES_MAX_PER_USER || failures->list.count == LANE_FAILURES_MAX)
        forget(failures, &failures->list.items[oldest]);
    struct lane_failure failure = {.key =
                                       profile_key_make(uid, name ? name : "", PROFILE_ANY_SIZE)};
    return vector_push(&failures->list, failure);
}

bool lane_failures_ran_as_written(struct lane_failures *failures, uint32_t uid, const char *name,
                                  bool failed)
{
    struct lane_failure *failure = find(failures, uid, name);
    if (!failure || failure->confirmed)
        return false;
    if (failed)
        forget(failures, failure);
    else
        failure->confirmed = true;
    return true;
}
