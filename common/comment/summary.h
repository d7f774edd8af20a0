/* What a step that ran with --slack reports to the controller, as one word of the job's
 * AdminComment:
 *
 *     weft_summary=1,ranks:64,wall_s:812.4,mpi_s:203,slack_s:150.2,calls:1.2e+06,misses:3.1e+10
 *
 * Times and counts are means over the ranks. The word identifies neither a job nor a user,
 * so it counts only for the job whose comment holds it.
 */
#ifndef WEFT_COMMON_COMMENT_SUMMARY_H
#define WEFT_COMMON_COMMENT_SUMMARY_H

#include <stdbool.h>
#include <stddef.h>

#include "common/util/error.h"

#define SUMMARY_PREFIX "weft_summary="
#define SUMMARY_MAX_BYTES 256 /* with the NUL */

struct summary {
    double ranks;
    double wall_s;
    double mpi_s;
    double slack_s;
    /* The rest are NAN where they were not measured. */
    double calls;        /* MPI calls, excluding polls */
    double bytes;        /* transferred by those calls */
    double instructions; /* outside MPI */
    double misses;       /* in the last-level cache, outside MPI */
    /* Sums over all ranks, and in a job's summary over all of its steps that sent one. */
    double allocated_cpu_s;
    double slack_cpu_s;   /* the part of that in which the ranks waited */
    double working_cpu_s; /* used, other than to wait in MPI */
};

/* Returns a summary in which every value is NAN. */
struct summary summary_unmeasured(void);

/* Fails if a value is out of range, or the times contradict each other. */
int summary_format(const struct summary *summary, char word[SUMMARY_MAX_BYTES], struct errmsg *err);

/* Finds the word in `comment`, which may be NULL. Returns 1, 0 if there is none, or -1 if it is
 * invalid, has another version or appears twice. Unknown keys are ignored. */
int summary_parse(const char *comment, struct summary *summary, struct errmsg *err);

/* Of a job's summaries, the one that covers the most rank-seconds is kept. */
static inline bool summary_outweighs(const struct summary *a, const struct summary *b)
{
    return a->ranks * a->wall_s >= b->ranks * b->wall_s;
}

/* Makes *summary the better of the two, with the sums of both. */
void summary_merge(struct summary *summary, const struct summary *other);

#endif
