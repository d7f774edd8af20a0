/* Chooses a rank's frequency within the job's slowdown budget, where a change may take a
 * millisecond.
 *
 * It keeps the recent cycles of each call site, by what was predicted for them, and plans from
 * those; see cycle_plan.h. The price of delay rises as the budget is spent. Times that are not
 * named for the run count from the phase's start.
 */
#ifndef WEFT_MODEL_POWER_DVFS_POLICY_H
#define WEFT_MODEL_POWER_DVFS_POLICY_H

#include <stdbool.h>

#include "model/criticality/forecast.h"
#include "model/power/cycle_plan.h"
#include "model/power/delay_account.h"

#define DVFS_TIMEOUT_NS 500000
#define DVFS_DEFAULT_BUDGET_PCT 1.0
#define DVFS_LEAST_BUDGET_PCT 0.01
#define DVFS_GREATEST_BUDGET_PCT 50
#define DVFS_POLICY_VARIABLE "WEFT_DVFS_POLICY"

enum dvfs_mode {
    DVFS_NONE,
    DVFS_TIMEOUT,         /* waits only, after a fixed time */
    DVFS_LAST_COLLECTIVE, /* also phases, assuming that each repeats the last */
    DVFS_MODEL,
    DVFS_MODE_COUNT
};
/* Ends with NULL. */
extern const char *const dvfs_mode_names[];

struct dvfs_settings {
    enum dvfs_mode policy;
    struct frequency_range range;
    int64_t timeout_ns; /* for the policies that have a fixed one */
    bool waits_only;
    /* Only the rank that arrives last delays the job, so only that rank is charged. */
    struct delay_account *delay;
    double budget_pct;
    int64_t start_ns; /* of the run */
};

/* A phase as it ran. */
struct planned_phase {
    struct phase phase;
    struct forecast forecast;
    int64_t start_ns; /* on the run's clock */
    struct frequency_timeline timeline;
    int64_t requesting_ns; /* lost to making requests */
};

struct dvfs_policy;

/* Returns NULL if memory runs out. */
struct dvfs_policy *dvfs_policy_create(const struct dvfs_settings *settings);
void dvfs_policy_destroy(struct dvfs_policy *dvfs);

/* The plan for a phase that has run for `done_ns`. `before` is the previous phase, not yet passed
 * to dvfs_policy_record(). */
struct frequency_plan dvfs_policy_plan(struct dvfs_policy *dvfs,
                                       const struct planned_phase *current,
                                       const struct planned_phase *before, int64_t done_ns);

struct wait_plan {
    struct frequency_plan plan; /* if it slows, it replaces the phase's */
    int64_t review_ns;          /* when to ask again */
    bool starts_at_top;
};

/* For a phase whose wait is still going on, in a call that has lasted `waited_ns`. */
struct wait_plan dvfs_policy_plan_wait(const struct dvfs_policy *dvfs,
                                       const struct planned_phase *waiting, int64_t now_ns,
                                       int64_t waited_ns);

/* The node's latency was measured while it was idle, and may be longer under a job. So ranks time
 * some changes themselves, and until then take the longer of that and the assumed latency. */
bool dvfs_policy_wants_latency(const struct dvfs_policy *dvfs);
void dvfs_policy_add_latency(struct dvfs_policy *dvfs, int64_t latency_ns);

/* Estimates the phase at full speed, which is what the models must learn from. A rank that
 * arrived last is assumed to have had no slack. */
struct phase dvfs_policy_undo(const struct dvfs_policy *dvfs, const struct planned_phase *planned);

/* The same once the wait is over. It also updates the history and charges the delay to the
 * budget. `reference_wait_ns` is the longest wait of an unslowed rank that was released with
 * this one, or 0 if none is known. */
struct phase dvfs_policy_record(struct dvfs_policy *dvfs, const struct planned_phase *planned,
                                int64_t reference_wait_ns);

struct dvfs_stats {
    int64_t slowed_phases;
    int64_t backoffs; /* phases that were not planned because the budget was spent */
    int64_t late_ns;  /* this rank's part of the delay */
    int64_t latency_ns;
};

struct dvfs_stats dvfs_policy_stats(const struct dvfs_policy *dvfs);

#endif
