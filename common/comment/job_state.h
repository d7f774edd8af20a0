/* The controller's word on a job that takes a lane, kept in the job's AdminComment:
 *
 *     weft=1,layout:stripe,class:memory,lane:0,partner:12,cpus:32
 *
 * job_submit issues it, the select plugin acts on it and keeps it up to date, and nodes can rely
 * on it, because users cannot write there. It needs only libc.
 */
#ifndef WEFT_COMMON_COMMENT_JOB_STATE_H
#define WEFT_COMMON_COMMENT_JOB_STATE_H

#include <stdbool.h>
#include <stdint.h>

#include "common/job/options.h"

#define JOB_STATE_PREFIX "weft="
#define JOB_STATE_MAX_BYTES 320 /* with the NUL */
#define JOB_STATE_MAX_PARTNERS 4
#define JOB_STATE_NO_LANE (-1)

struct job_state {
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
    uint32_t partners[JOB_STATE_MAX_PARTNERS]; /* the latest first; 0 ends the list */
    char waits[24];                            /* why it does not start, or "" */
    long extension_min;                        /* that it may run past its time limit */
};

struct job_state job_state_blank(void);

void job_state_format(const struct job_state *job_state, char word[JOB_STATE_MAX_BYTES]);

/* Returns whether the comment, which may be NULL, has a permit of this format. Fields that are
 * unknown or damaged are passed over. */
bool job_state_parse(const char *comment, struct job_state *job_state);

/* For a job that waits, perhaps again. */
void job_state_forget_run(struct job_state *job_state);

/* Puts the job at the head of the partners. */
void job_state_add_partner(struct job_state *job_state, uint32_t job_id);

#endif
