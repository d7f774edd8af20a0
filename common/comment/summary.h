/* What a step that ran with --slack tells the controller: one word of an AdminComment, such as
 *
 *     weft_summary=1,ranks:64,wall_s:812.4,mpi_s:203,slack_s:150.2,calls:1.2e+06,misses:3.1e+10
 *
 * Every figure but `ranks` is the mean over the ranks. The word names neither a job nor a user:
 * it counts only for the job whose comment holds it. It needs only libc.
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
    double calls;        /* MPI calls, without those that poll */
    double bytes;        /* that the calls moved */
    double instructions; /* outside MPI */
    double misses;       /* in the last-level cache, outside MPI */
};

/* Every figure NAN. */
struct summary summary_unmeasured(void);

/* Both refuse figures that are out of range or contradict each other. */
int summary_format(const struct summary *summary, char word[SUMMARY_MAX_BYTES], struct errmsg *err);

/* Finds the word among the blank-separated words of `text`, which may be NULL. Returns 1, 0 if
 * there is none, or -1 if it is malformed, of a newer version, or there twice. */
int summary_parse(const char *text, struct summary *summary, struct errmsg *err);

/* Of a job's runs, the one that did the most work speaks for it. */
static inline bool summary_outweighs(const struct summary *a, const struct summary *b)
{
    return a->ranks * a->wall_s >= b->ranks * b->wall_s;
}

#endif
