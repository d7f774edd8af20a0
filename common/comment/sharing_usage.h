/* What sharing a node has cost one job, and what the job is charged for it.
 *
 * An account is stored, and travels in the job's AdminComment, as one word without blanks:
 *
 *     weft_sharing=1,shared_s:812.5,charge:0.6241,basis:instructions,samples:950,slowdown:0.21,...
 *
 * It never names the partner. Nothing here needs more than libc and libm.
 */
#ifndef WEFT_COMMON_COMMENT_SHARING_USAGE_H
#define WEFT_COMMON_COMMENT_SHARING_USAGE_H

#include <stdbool.h>

#include "common/util/error.h"

#define SHARING_USAGE_PREFIX "weft_sharing="
#define SHARING_USAGE_MAX_BYTES 512

/* All zero means that there is no estimate. */
struct slowdown {
    bool known;         /* false: not enough samples, and the three shares mean nothing */
    long samples;       /* those that were used */
    double degradation; /* the share of its speed that the job loses; noise can make it negative */
    double low, high;   /* the confidence interval */
};

/* What progress was measured in. */
enum progress_basis {
    PROGRESS_NONE,
    PROGRESS_INSTRUCTIONS, /* retired outside MPI */
    PROGRESS_CPU_TIME,     /* spent outside MPI */
    PROGRESS_HEARTBEAT     /* self-reported */
};
/* Indexed by enum progress_basis, and ending with NULL. */
extern const char *const progress_basis_names[];

/* The ways to hold a partner back. */
enum control {
    CONTROL_PAUSE,
    CONTROL_FREQUENCY,
    CONTROL_CACHE,
    CONTROL_BANDWIDTH,
    CONTROL_COUNT
};
extern const char *const control_names[CONTROL_COUNT];

/* How --protect went. All zero for a job that had no promise, or no partner. */
struct qos_record {
    double percent;
    double protected_s; /* the part of the shared time that the promise was in force */
    double lost_s;      /* what the job lost in that time */
    long intervals, intervals_kept;
    double partner_withheld_s;
    unsigned controls; /* a bit for each enum control that the node had */
};

struct sharing_usage {
    double shared_s; /* the time with a partner */
    double charge;   /* for that time, as a share of the usual price */
    enum progress_basis basis;
    struct slowdown slowdown;
    double withheld_s; /* the part of the shared time that went to keep a partner's promise */
    struct qos_record qos;
};

void sharing_usage_format(const struct sharing_usage *usage, char word[SHARING_USAGE_MAX_BYTES]);

/* Finds the word in `text`, which may be NULL. Returns 1, 0 if there is none, or -1 if it is
 * damaged or of a later format. Fields that this release does not know are passed over. */
int sharing_usage_parse(const char *text, struct sharing_usage *usage, struct errmsg *err);

/* Of the accounts that a job's steps and nodes send, the one that covers the most time stands.
 * Taking the worst instead would turn noise into discounts. */
bool sharing_usage_supersedes(const struct sharing_usage *usage,
                              const struct sharing_usage *earlier);

/* Whether the slowdown is sure enough, and free enough of throttling, for a profile to learn. */
bool sharing_usage_is_reliable(const struct sharing_usage *usage);

/* Whether anything is known of the job's speed beside its partner. */
bool sharing_usage_has_estimate(const struct sharing_usage *usage);

/* The job's speed over the shared time, relative to running with the other lane idle: at most 1,
 * and 1 if nothing is known. */
double sharing_usage_speed(const struct sharing_usage *usage);

#endif
