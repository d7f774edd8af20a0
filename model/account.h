/* What sharing a node has cost one job, and what the job is charged for it.
 *
 * An account is stored, and travels in the job's AdminComment, as one word without blanks:
 *
 *     weft_sharing=1,shared_s:812.5,charge:0.6241,basis:instructions,samples:950,slowdown:0.21,...
 *
 * It never names the partner. Nothing here needs more than libc and libm.
 */
#ifndef WEFT_MODEL_ACCOUNT_H
#define WEFT_MODEL_ACCOUNT_H

#include <stdbool.h>

#include "common/error.h"
#include "model/slowdown.h"

#define ACCOUNT_PREFIX "weft_sharing="
#define ACCOUNT_WORD_SIZE 512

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
struct promise_record {
    double percent;
    double protected_s; /* the part of the shared time that the promise was in force */
    double lost_s;      /* what the job lost in that time */
    long intervals, intervals_kept;
    double partner_withheld_s;
    unsigned controls; /* a bit for each enum control that the node had */
};

struct account {
    double shared_s; /* the time with a partner */
    double charge;   /* for that time, as a share of the usual price */
    enum progress_basis basis;
    struct slowdown slowdown;
    double withheld_s; /* the part of the shared time that went to keep a partner's promise */
    struct promise_record promise;
};

void account_format(const struct account *account, char word[ACCOUNT_WORD_SIZE]);

/* Finds the word in `text`, which may be NULL. Returns 1, 0 if there is none, or -1 if it is
 * damaged or of a later format. Fields that this release does not know are passed over. */
int account_parse(const char *text, struct account *account, struct error *err);

/* Of the accounts that a job's steps and nodes send, the one that covers the most time stands.
 * Taking the worst instead would turn noise into discounts. */
bool account_supersedes(const struct account *account, const struct account *earlier);

/* Whether the slowdown is sure enough, and free enough of throttling, for a profile to learn. */
bool account_teaches(const struct account *account);

/* Whether anything is known of the job's speed beside its partner. */
bool account_has_estimate(const struct account *account);

/* The job's speed over the shared time, relative to running with the other lane idle: at most 1,
 * and 1 if nothing is known. */
double account_speed(const struct account *account);

/* One estimate from two that rest on different samples. Either may be unknown. */
struct slowdown slowdown_pool(const struct slowdown *a, const struct slowdown *b);

#endif
