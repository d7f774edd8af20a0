/* The controller's record of a striped, spread or automatic job, kept in the job's AdminComment:
 *
 *     weft=1,layout:stripe,class:memory,lane:0,partner:12,cpus:32
 *
 * job_submit creates it, and the select plugin reads and updates it. Nodes can trust it, because
 * users cannot write AdminComment.
 */
#ifndef WEFT_COMMON_COMMENT_JOB_STATE_H
#define WEFT_COMMON_COMMENT_JOB_STATE_H

#include <stdbool.h>
#include <stdint.h>

#include "common/job/options.h"

#define JOB_STATE_PREFIX "weft="
#define JOB_STATE_MAX_BYTES 672 /* with the NUL */
#define JOB_STATE_SHAPE_BYTES 80
#define JOB_STATE_MAX_PARTNERS 4
#define JOB_STATE_NO_LANE (-1)

struct job_state {
    /* Set at submission. */
    bool spread;
    bool isolate;
    bool whole_nodes; /* its steps are written for all the CPUs of its nodes */
    long cpus;        /* the job's size, as it would be on compact nodes */
    int asked_lane;
    enum job_class declared;
    long protect_permille;
    long min_share_pct;  /* the least share of its time that this protected job's partner keeps */
    bool automatic;      /* its layout is chosen when it starts */
    bool by_default;     /* that is because of weft_default: the user asked for nothing */
    long written_shared; /* Slurm's `shared`, if --spread has made the job exclusive; else 0 */

    /* From shape_format(), or "". An automatic job has `written` once it has had a lane. */
    char written[JOB_STATE_SHAPE_BYTES];  /* the shape that the user gave */
    char on_lanes[JOB_STATE_SHAPE_BYTES]; /* an automatic job's shape, should it get a lane */
    bool resized; /* `written` no longer suits the request, so weft_off does not restore it */

    /* Updated by the select plugin. */
    bool restored; /* weft_off has given the ended job its written shape; requeued, it is plain */
    bool advised;  /* weft_advise has logged that it would have had a lane */
    bool compact;  /* an automatic job waits, or runs, as written */
    enum job_class class;
    int lane;
    uint32_t partners[JOB_STATE_MAX_PARTNERS]; /* the latest first; 0 ends the list */
    char waits[24];                            /* why the job is pending, or "" */
    long extension_min;                        /* minutes that it may run past its time limit */
    long plain_limit_min; /* its time limit without them, while Slurm's includes them; else 0 */
    /* Its time with a partner, and the time lost to that, up to the Unix time `counted_at`. */
    long paired_s, lost_s, counted_at;
};

struct job_state job_state_blank(void);

void job_state_format(const struct job_state *state, char word[JOB_STATE_MAX_BYTES]);

/* Returns whether the comment, which may be NULL, has a job state of this version. Unknown and
 * invalid fields are ignored. If it returns false, *state is unchanged. */
bool job_state_parse(const char *comment, struct job_state *state);

/* Clears what belongs to one run, for a job that is pending or was requeued. */
void job_state_forget_run(struct job_state *state);

/* Moves or inserts the job to the front of the partners, dropping the oldest if they are full. */
void job_state_add_partner(struct job_state *state, uint32_t job_id);

#endif
