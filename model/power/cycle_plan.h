/* Chooses the frequencies for one cycle, which is a phase and its wait.
 *
 * Each choice is the one that would have cost least in the cycles that this one is expected to
 * resemble. The cost is the energy, plus a price for each moment of delay. So as the price rises,
 * only the longest waits and phases are still slowed. Times count from the phase's start.
 */
#ifndef WEFT_MODEL_POWER_CYCLE_PLAN_H
#define WEFT_MODEL_POWER_CYCLE_PLAN_H

#include "model/power/frequency.h"

/* A wait is first considered after this long, by when the rank is known not to be the last. */
#define WAIT_REVIEW_NS 100000

/* At full speed: the compute time, and the time until all ranks had arrived. */
struct cycle {
    float compute_ns, length_ns;
    float weight;
};

#define PLAN_MAX_CYCLES 40

struct plan_problem {
    const struct frequency_range *range; /* with the latency that is believed */
    double cpu_share;                    /* see frequency_stretch() */
    double price;    /* of delay, in units of this core's energy at the top for the same time */
    double exposure; /* the chance that the next phase cannot afford to start slowly */
    struct cycle cycles[PLAN_MAX_CYCLES];
    int count;
};

/* `entry_khz` has been requested so far, and is 0 at full speed. The plan adds at most
 * `most_added_ns` to the phase. */
struct frequency_plan plan_phase(const struct plan_problem *problem, int64_t now_ns,
                                 int64_t entry_khz, double most_added_ns);

/* For a wait that is still going on. The limit is lifted ahead of its end, if that pays. */
struct frequency_plan plan_wait(const struct plan_problem *problem, int64_t now_ns);

#endif
