/* What many finished jobs used, wasted, gained and lost. Amounts are in CPU-seconds. */
#ifndef WEFT_MODEL_ANALYSIS_JOB_SUMS_H
#define WEFT_MODEL_ANALYSIS_JOB_SUMS_H

#include <stdbool.h>
#include <stddef.h>

#include "common/comment/sharing_usage.h"
#include "common/comment/summary.h"

/* An estimate with its 95% interval. NAN where it is not known. */
struct interval {
    double value, low, high;
};

/* For the ratio of two sums over a sample of jobs. */
struct share_sums {
    double jobs, whole, part;
    double whole_squares, products, part_squares;
};

/* How a slowdown is known. */
enum slowdown_basis {
    SLOWDOWN_MEASURED,      /* by the node, against an idle lane */
    SLOWDOWN_SELF_REPORTED, /* likewise, from the job's own progress */
    SLOWDOWN_RUN_TIME,      /* against compact runs */
    SLOWDOWN_BASIS_COUNT
};

/* All zero holds no job. */
struct job_sums {
    double allocated_s;
    struct share_sums waiting, working;
    double lane_allocated_s, compared_allocated_s;
    double gain_s, gain_margin_squares;
    struct interval lost_s;
    unsigned jobs, lane_jobs;
    unsigned compared_jobs; /* ran on lanes, and have compact runs to compare with */
    unsigned gain_bases;    /* a bit for each enum run_basis */
    unsigned slowed_jobs[SLOWDOWN_BASIS_COUNT];
};

/* `summary` may be NULL. Returns the CPU time in which the job was seen to wait. */
double job_sums_add(struct job_sums *sums, double cpus, double elapsed_s, bool on_lanes,
                    const struct summary *summary);

/* `slowdown` is the share of its speed that a job lost while it held `allocated_s`. */
void job_sums_add_slowed(struct job_sums *sums, enum slowdown_basis basis, struct interval slowdown,
                         double allocated_s);

/* The share of the allocated time that summaries cover. */
double job_sums_coverage(const struct job_sums *sums);

/* These take the time without a summary to be like the rest, and allow for that in the interval.
 * The value of the second is only what was measured. */
struct interval job_sums_cpu_efficiency(const struct job_sums *sums);
struct interval job_sums_waiting_s(const struct job_sums *sums);

/* Of the compared jobs. */
struct interval job_sums_gain_s(const struct job_sums *sums);

unsigned job_sums_slowed_jobs(const struct job_sums *sums);

/* The share of its speed that a job lost while it had a partner. */
struct interval sharing_slowdown(const struct sharing_usage *usage);

/* Whether the whole interval is above 5%. */
bool slowdown_is_clear(struct interval slowdown);

/* The number of standard errors on each side of a 95% interval. */
double interval_factor(double degrees_of_freedom);

#endif
