/* What sharing a node has cost one job, and what the job is charged for it. The agent stores this
 * record, and slurmstepd posts it to the job's AdminComment, as one word:
 *
 *     weft_sharing=1,shared_s:812.5,charge:0.6241,basis:instructions,samples:950,slowdown:0.21,...
 *
 * It never identifies the partner.
 */
#ifndef WEFT_COMMON_COMMENT_SHARING_USAGE_H
#define WEFT_COMMON_COMMENT_SHARING_USAGE_H

#include <stdbool.h>

#include "common/util/error.h"

#define SHARING_USAGE_PREFIX "weft_sharing="
#define SHARING_USAGE_MAX_BYTES 512

/* All zero means that there is no estimate. */
struct slowdown {
    bool known;         /* if false, there were too few samples for the three values below */
    long samples;       /* the number used */
    double degradation; /* the share of its speed that the job loses; noise can make it negative */
    double low, high;   /* the confidence interval */
};

/* The unit in which progress was measured. */
enum progress_basis {
    PROGRESS_NONE,
    PROGRESS_INSTRUCTIONS, /* retired outside MPI */
    PROGRESS_CPU_TIME,     /* spent outside MPI */
    PROGRESS_HEARTBEAT     /* self-reported */
};
/* Indexed by enum progress_basis, and ending with NULL. */
extern const char *const progress_basis_names[];

/* The ways to throttle a partner. */
enum control {
    CONTROL_PAUSE,
    CONTROL_FREQUENCY,
    CONTROL_CACHE,
    CONTROL_BANDWIDTH,
    CONTROL_COUNT
};
extern const char *const control_names[CONTROL_COUNT];

/* The outcome of --protect. All zero for a job that was not protected, or had no partner. */
struct qos_record {
    double percent;
    double protected_s; /* the part of the shared time with the protection target in force */
    double lost_s;      /* the time that the job lost during protected_s */
    long intervals, intervals_kept;
    double partner_withheld_s;
    unsigned controls; /* a bit for each enum control that the node supports */
};

struct sharing_usage {
    double shared_s; /* the time with a partner */
    double charge;   /* for that time, as a share of the usual price */
    enum progress_basis basis;
    struct slowdown slowdown;
    double withheld_s; /* the part of the shared time lost to throttling for a protected partner */
    struct qos_record qos;
};

void sharing_usage_format(const struct sharing_usage *usage, char word[SHARING_USAGE_MAX_BYTES]);

/* Finds the word in `comment`, which may be NULL. Returns 1, 0 if there is none, or -1 if it is
 * invalid or has another version. Unknown keys are ignored. */
int sharing_usage_parse(const char *comment, struct sharing_usage *usage, struct errmsg *err);

/* Of the records that a job's steps and nodes send, the one that covers the most time is kept.
 * Keeping the worst would turn noise into discounts. */
bool sharing_usage_supersedes(const struct sharing_usage *usage,
                              const struct sharing_usage *earlier);

/* Whether anything is known of the job's speed beside its partner. */
bool sharing_usage_has_estimate(const struct sharing_usage *usage);

/* Whether the estimate rests on the job's own word. */
bool sharing_usage_is_self_reported(const struct sharing_usage *usage);

/* The job's speed over the shared time, relative to running with the other lane idle: at most 1,
 * and 1 if nothing is known. */
double sharing_usage_speed(const struct sharing_usage *usage);

#endif
