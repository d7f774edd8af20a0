/* Whether automatic striping pays, judged by the jobs that have ended.
 *
 * At first, jobs with --stripe=auto take lanes only for trials, within a small budget. Once the
 * trials show that jobs run faster on lanes, striping is enabled. From then on a balance compares
 * the work done on lanes with what the same nodes would have done running compact jobs. If the
 * balance falls too far, striping is disabled and the trials start again.
 *
 * Amounts are in node-seconds, where a lane counts as half a node.
 */
#ifndef WEFT_MODEL_SCHED_YIELD_H
#define WEFT_MODEL_SCHED_YIELD_H

#include <stdbool.h>

/* Zero-initialise it. */
struct yield {
    bool enabled;
    /* Recent measured speed-ups: their number, and the sums of their logarithms and its squares. */
    double runs, log_sum, log_squares;
    double balance_node_s; /* gained since striping was enabled */
    double credit_node_s;  /* gained since the queue was last empty; the caller resets it */
    double debt_node_s;    /* lost to trials, and not yet repaid by the budget at `debt_s` */
    double debt_s;
};

/* A job that chose a lane, and has ended. */
struct lane_run {
    double held_node_s;
    double idle_node_s; /* see lane_map_idle_node_s() */
    double speedup;     /* over the application's compact runs; NAN if it was not measured */
};

void yield_add(struct yield *yield, struct lane_run run, int cluster_nodes, double now_s);

bool yield_allows_trial(const struct yield *yield, int cluster_nodes, double now_s);

/* The geometric mean of the recent speed-ups; 1 if there are none. */
double yield_speedup(const struct yield *yield);

#endif
