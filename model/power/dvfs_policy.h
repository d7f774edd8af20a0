/* Chooses a rank's frequency within the job's slowdown budget.
 *
 * Long waits run at the lowest frequency, which requires no prediction. A phase is slowed only
 * if it is predicted not to be critical, and only as far as the slack of recent phases with that
 * prediction allows.
 */
#ifndef WEFT_MODEL_POWER_DVFS_POLICY_H
#define WEFT_MODEL_POWER_DVFS_POLICY_H

#include <stdatomic.h>
#include <stdbool.h>

#include "model/criticality/forecast.h"
#include "model/power/frequency.h"

#define DVFS_TIMEOUT_NS 500000
#define DVFS_DEFAULT_BUDGET_PCT 1.0
#define DVFS_LEAST_BUDGET_PCT 0.01
#define DVFS_GREATEST_BUDGET_PCT 50
#define DVFS_POLICY_VARIABLE "WEFT_DVFS_POLICY"

enum dvfs_mode {
    DVFS_NONE,
    DVFS_TIMEOUT,         /* long waits only */
    DVFS_LAST_COLLECTIVE, /* also phases, assuming that each repeats the last */
    DVFS_MODEL,
    DVFS_MODE_COUNT
};
/* Ends with NULL. */
extern const char *const dvfs_mode_names[];

struct dvfs_settings {
    enum dvfs_mode policy;
    struct frequency_range range;
    /* The estimated delay so far, and its limit as a percentage of the run. All ranks share the
     * counter. Only the rank that arrives last delays the job, so only that rank adds to it. */
    atomic_int_least64_t *cost_ns;
    double budget_pct;
};

/* A phase as it ran. */
struct planned_phase {
    struct phase phase;
    struct forecast forecast;
    struct frequency_plan plan; /* its times count from the phase's start */
    int64_t switching_ns;       /* lost at its start, to changing the frequency */
};

struct dvfs_policy;

/* Returns NULL if memory runs out. */
struct dvfs_policy *dvfs_policy_create(const struct dvfs_settings *settings);
void dvfs_policy_destroy(struct dvfs_policy *dvfs);

/* Whether a wait that has passed DVFS_TIMEOUT_NS may be slowed, `run_ns` into the run. */
bool dvfs_policy_may_slow_wait(const struct dvfs_policy *dvfs, int64_t run_ns);

/* The plan for a phase that has run at full speed for `done_ns`. `before` is the previous phase,
 * not yet passed to dvfs_policy_record(); or NULL. */
struct frequency_plan dvfs_policy_plan(struct dvfs_policy *dvfs, const struct forecast *forecast,
                                       const struct planned_phase *before, int64_t done_ns,
                                       int64_t run_ns);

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
    int64_t backoffs; /* plans that were dropped only because the budget was spent */
    int64_t late_ns;  /* this rank's part of the cost */
};

struct dvfs_stats dvfs_policy_stats(const struct dvfs_policy *dvfs);

#endif
