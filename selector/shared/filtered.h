/* How cli_filter passes a job's request to job_submit. */
#ifndef WEFT_SELECTOR_SHARED_FILTERED_H
#define WEFT_SELECTOR_SHARED_FILTERED_H

/* Holds the encoded request, and shows that shape_double() has been applied. It is in the SPANK
 * environment, which unlike the job's own reaches the controller from srun and salloc too. */
#define FILTERED_VARIABLE "SPANK_WEFT_FILTERED"

/* sbatch appends this to it, and then the shape as written, from shape_format(). */
#define FILTERED_WRITTEN ";written="

#endif
