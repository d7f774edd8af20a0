/* How busy a partition is, for the decision to stripe a job by default. */
#ifndef WEFT_SELECTOR_JOB_SUBMIT_PARTITION_LOAD_H
#define WEFT_SELECTOR_JOB_SUBMIT_PARTITION_LOAD_H

#include "selector/compat/compat.h"

#include "model/sched/pairing.h"

/* Cached for some seconds, so that a burst of submissions scans the jobs only once. */
struct partition_load partition_load_of(const part_record_t *partition);

#endif
