/* The head of the queue of striped jobs, among which a job may stand aside for a better partner.
 *
 * It is a snapshot, taken at most once a second, so that no test has to scan the jobs.
 */
#ifndef WEFT_SELECTOR_WAITING_H
#define WEFT_SELECTOR_WAITING_H

#include "selector/compat.h"

#include "model/sched/pairing.h"

#define WAITING_MAX 256

struct waiter {
    const void *partition; /* only compared */
    struct sched_job sched_job;
    struct deferral deferral;
};

/* All zero is empty. */
struct waiting {
    time_t taken;
    int count;
    struct waiter jobs[WAITING_MAX]; /* in priority order */
};

/* Gives the request the job's deferral and the rivals behind it, for which `rivals` has room. A
 * job that is not at the head of the queue gets neither. */
void waiting_find_rivals(struct waiting *waiting, const struct profiles *profiles,
                         const job_record_t *job, struct pairing_request *request,
                         const struct sched_job *rivals[PAIRING_MAX_RIVALS]);

/* For a job that starts. */
void waiting_remove(struct waiting *waiting, uint32_t job_id);

#endif
