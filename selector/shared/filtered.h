/* How cli_filter passes a job's request to job_submit. */
#ifndef WEFT_SELECTOR_SHARED_FILTERED_H
#define WEFT_SELECTOR_SHARED_FILTERED_H

/* Holds the encoded request. It is in the SPANK environment, which unlike the job's own reaches the
 * controller from srun and salloc too. */
#define FILTERED_VARIABLE "SPANK_WEFT_FILTERED"

/* Appended if cli_filter has applied shape_double(), and followed by the shape before that. */
#define FILTERED_WRITTEN ";written="

/* Appended instead if job_submit is to double the job. */
#define FILTERED_UNDOUBLED ";undoubled"

/* Or this, if srun has -c and no number of tasks, and cli_filter has made that one on each node. */
#define FILTERED_UNCOUNTED ";uncounted"

#endif
