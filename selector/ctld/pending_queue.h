/* The head of the queue of striped jobs, among which a job may stand aside for a better partner.
 *
 * It is a snapshot, taken at most once a second, so that no test has to scan the jobs.
 */
#ifndef WEFT_SELECTOR_CTLD_PENDING_QUEUE_H
#define WEFT_SELECTOR_CTLD_PENDING_QUEUE_H

#include "selector/compat/compat.h"

#include "model/sched/pairing.h"

#define PENDING_QUEUE_MAX 256

struct pending_job {
    const void *partition; /* only compared */
    struct sched_job job;
    struct deferral deferral;
};

/* All zero is empty. */
struct pending_queue {
    time_t taken;
    int count;
    struct pending_job jobs[PENDING_QUEUE_MAX]; /* in priority order */
};

/* Gives the request the job's deferral and the rivals behind it, for which `rivals` has room. A
 * job that is not at the head of the queue gets neither. */
void pending_queue_look_ahead(struct pending_queue *pending, const struct profiles *profiles,
                              const job_record_t *job, struct pairing_request *request,
                              const struct sched_job *next_jobs[PAIRING_LOOKAHEAD]);

/* For a job that starts. */
void pending_queue_remove(struct pending_queue *pending, uint32_t job_id);

#endif
