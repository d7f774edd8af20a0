/* How slowly a rank may run, and whether the job can afford it.
 *
 * Long waits go to the lowest frequency, which needs no prediction. A phase is slowed only if it is
 * predicted not critical, and only by as much as recent phases with that prediction could have
 * borne.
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
    DVFS_LAST_COLLECTIVE, /* and phases, on the belief that each is like the one before */
    DVFS_MODEL,
    DVFS_MODE_COUNT
};
/* Ends with NULL. */
extern const char *const dvfs_mode_names[];

struct dvfs_settings {
    enum dvfs_mode policy;
    struct frequency_range range;
    /* The time that slowing may have cost the job, and the most that it may be as a part of the
     * run. Ranks share both: only the last to arrive delays the job, and only it adds to the sum.
     */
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

/* Returns NULL without memory. */
struct dvfs_policy *dvfs_policy_create(const struct dvfs_settings *settings);
void dvfs_policy_destroy(struct dvfs_policy *dvfs);

/* Whether a wait that has passed DVFS_TIMEOUT_NS may be slowed, `run_ns` into the run. */
bool dvfs_policy_may_slow_wait(const struct dvfs_policy *dvfs, int64_t run_ns);

/* The plan for a phase that has run at full speed for `done_ns`. `before` is the one before it,
 * which has not been settled yet; or NULL. */
struct frequency_plan dvfs_policy_plan(struct dvfs_policy *dvfs, const struct forecast *forecast,
                                       const struct planned_phase *before, int64_t done_ns,
                                       int64_t run_ns);

/* The phase as it would have been at full speed, which is what models should learn from. If the
 * rank came last, it is taken to have had no time to spare. */
struct phase dvfs_policy_undo(const struct dvfs_policy *dvfs, const struct planned_phase *planned);

/* The same with hindsight; it also learns from the phase, and charges for it. `reference_wait_ns`
 * is the longest wait of a rank that was released with this one and not slowed, or 0 if none is
 * known. */
struct phase dvfs_policy_record(struct dvfs_policy *dvfs, const struct planned_phase *planned,
                                int64_t reference_wait_ns);

struct dvfs_stats {
    int64_t slowed_phases;
    int64_t backoffs; /* plans that were dropped only because the budget was spent */
    int64_t late_ns;  /* this rank's part of the cost */
};

struct dvfs_stats dvfs_policy_stats(const struct dvfs_policy *dvfs);

#endif
