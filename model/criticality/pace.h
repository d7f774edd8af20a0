/* How slowly a rank may run, and whether the job can afford it.
 *
 * Long waits go to the lowest frequency, which needs no prediction. A phase is slowed only if it is
 * predicted not critical, and only by as much as recent phases with that prediction could have
 * borne.
 */
#ifndef WEFT_MODEL_CRITICALITY_PACE_H
#define WEFT_MODEL_CRITICALITY_PACE_H

#include <stdatomic.h>
#include <stdbool.h>

#include "model/criticality/forecast.h"
#include "model/frequency.h"

#define PACE_TIMEOUT_NS 500000
#define PACE_DEFAULT_BUDGET_PCT 1.0
#define PACE_LEAST_BUDGET_PCT 0.01
#define PACE_GREATEST_BUDGET_PCT 50
#define PACE_POLICY_VARIABLE "WEFT_DVFS_POLICY"

enum pace_policy {
    PACE_NONE,
    PACE_TIMEOUT,         /* long waits only */
    PACE_LAST_COLLECTIVE, /* and phases, on the belief that each is like the one before */
    PACE_MODEL,
    PACE_POLICIES
};
/* Ends with NULL. */
extern const char *const pace_policy_names[];

struct pace_settings {
    enum pace_policy policy;
    struct frequency_range range;
    /* The time that slowing may have cost the job, and the most that it may be as a part of the
     * run. Ranks share both: only the last to arrive delays the job, and only it adds to the sum.
     */
    atomic_int_least64_t *cost_ns;
    double budget_pct;
};

/* A phase as it ran. */
struct paced_phase {
    struct phase phase;
    struct forecast forecast;
    struct plan plan;     /* its times count from the phase's start */
    int64_t switching_ns; /* lost at its start, to changing the frequency */
};

struct pace;

/* Returns NULL without memory. */
struct pace *pace_create(const struct pace_settings *settings);
void pace_destroy(struct pace *pace);

/* Whether a wait that has passed PACE_TIMEOUT_NS may be slowed, `run_ns` into the run. */
bool pace_may_slow_wait(const struct pace *pace, int64_t run_ns);

/* The plan for a phase that has run at full speed for `done_ns`. `before` is the one before it,
 * which has not been settled yet; or NULL. */
struct plan pace_plan(struct pace *pace, const struct forecast *forecast,
                      const struct paced_phase *before, int64_t done_ns, int64_t run_ns);

/* The phase as it would have been at full speed, which is what models should learn from. If the
 * rank came last, it is taken to have had no time to spare. */
struct phase pace_undo(const struct pace *pace, const struct paced_phase *paced);

/* The same with hindsight; it also learns from the phase, and charges for it. `witness_ns` is the
 * longest wait of a rank that was released with this one and not slowed, or 0 if none is known. */
struct phase pace_settle(struct pace *pace, const struct paced_phase *paced, int64_t witness_ns);

struct pace_account {
    int64_t slowed_phases;
    int64_t backoffs; /* plans that were dropped only because the budget was spent */
    int64_t late_ns;  /* this rank's part of the cost */
};

struct pace_account pace_account(const struct pace *pace);

#endif
