/* The controller's word on a job that takes a lane, kept in the job's AdminComment:
 *
 *     weft=1,layout:stripe,class:memory,lane:0,partner:12,cpus:32
 *
 * job_submit issues it, the select plugin acts on it and keeps it up to date, and nodes can rely
 * on it, because users cannot write there. It needs only libc.
 */
#ifndef WEFT_COMMON_PERMIT_H
#define WEFT_COMMON_PERMIT_H

#include <stdbool.h>
#include <stdint.h>

#include "common/options.h"

#define PERMIT_PREFIX "weft="
#define PERMIT_MAX_BYTES 320 /* with the NUL */
#define PERMIT_MAX_PARTNERS 4
#define PERMIT_NO_LANE (-1)

struct permit {
    /* What was granted at submission. */
    bool spread;
    bool isolate;
    long cpus; /* the job's size, as it would be on compact nodes */
    int asked_lane;
    enum job_class declared;
    long protect_permille;
    long min_share_pct; /* of its time, that the partner of this protected job keeps */

    /* How it stands. */
    enum job_class class;
    int lane;
    uint32_t partners[PERMIT_MAX_PARTNERS]; /* the latest first; 0 ends the list */
    char waits[24];                         /* why it does not start, or "" */
    long grace_min;                         /* that it may run past its time limit */
};

struct permit permit_blank(void);

void permit_format(const struct permit *permit, char word[PERMIT_MAX_BYTES]);

/* Returns whether the comment, which may be NULL, has a permit of this format. Fields that are
 * unknown or damaged are passed over. */
bool permit_parse(const char *comment, struct permit *permit);

/* For a job that waits, perhaps again. */
void permit_forget_run(struct permit *permit);

/* Puts the job at the head of the partners. */
void permit_add_partner(struct permit *permit, uint32_t job_id);

#endif
