/* The first striped and automatic jobs in the queue, among which a job looks for partners.
 *
 * It is a snapshot, taken at most once a second, so that job tests do not scan the job list.
 */
#ifndef WEFT_SELECTOR_CTLD_PENDING_QUEUE_H
#define WEFT_SELECTOR_CTLD_PENDING_QUEUE_H

#include "selector/compat/compat.h"

#include "model/sched/pairing.h"

#define PENDING_QUEUE_MAX 256

struct pending_job {
    const void *partition; /* compared, never dereferenced */
    struct sched_job job;
    int copies; /* one record stands for all the waiting tasks of an array */
    struct deferral deferral;
};

/* All zero is empty. */
struct pending_queue {
    time_t taken;
    int count;
    struct pending_job jobs[PENDING_QUEUE_MAX]; /* in priority order */
};

/* Fills in the request's `deferral` and `next_jobs`, using the given array for the latter. A job
 * that is not in the snapshot gets neither. */
void pending_queue_look_ahead(struct pending_queue *pending, const struct profiles *profiles,
                              const job_record_t *job, struct pairing_request *request,
                              const struct sched_job *next_jobs[PAIRING_LOOKAHEAD]);

/* Whether the main scheduler might go on to start a plain job, if `first` started now. It counts
 * only CPUs, so it errs towards yes. This scans the job list, as the main scheduler has just done.
 */
bool pending_queue_plain_job_could_follow(const job_record_t *first);

/* Call this when a job starts. */
void pending_queue_remove(struct pending_queue *pending, const job_record_t *job);

#endif
