#include "model/sched/yield.h"

#include <math.h>

#define HOUR_S 3600.0

/* A run beside idle lanes that other jobs needed is fast at their expense, so it is no evidence. */
#define MAX_IDLE_SHARE 0.25
#define WINDOW_RUNS 100

/* Striping is enabled when the mean log speed-up exceeds the first margin by some standard errors,
 * and disabled when it falls to the second. */
#define ENABLE_MARGIN 0.02
#define STANDARD_ERRORS 1.5
#define DISABLE_MARGIN 0.01
#define MIN_RUNS 8

/* The range of the balance, in hours of the whole cluster. Lanes fill only once many jobs use
 * them, so it has to allow for a loss at first. */
#define MAX_LOSS_H 8
#define MAX_SAVED_H 16

/* Trials may lose this share of the cluster's time, and this many hours of it at once. Each is
 * charged at least a minimum share of its time, so they also stay rare where they cost nothing. */
#define TRIAL_BUDGET 0.001
#define MAX_DEBT_H 0.3
#define MIN_TRIAL_CHARGE 0.05
/* Once the runs have shown that there is no gain, trials pause for at least this long. */
#define PAUSE_H 72

static double mean_log(const struct yield *yield)
{
    return yield->runs > 0 ? yield->log_sum / yield->runs : 0;
}

double yield_speedup(const struct yield *yield)
{
    return exp(mean_log(yield));
}

static void add_speedup(struct yield *yield, double log_speedup)
{
    double kept = 1 - 1.0 / WINDOW_RUNS;
    yield->runs = kept * yield->runs + 1;
    yield->log_sum = kept * yield->log_sum + log_speedup;
    yield->log_squares = kept * yield->log_squares + log_speedup * log_speedup;
}

/* How far the true mean may be from the measured one. */
static double uncertainty(const struct yield *yield)
{
    if (yield->runs < MIN_RUNS)
        return INFINITY;
    double mean = mean_log(yield);
    double variance = fmax(yield->log_squares / yield->runs - mean * mean, 0);
    return STANDARD_ERRORS * sqrt(variance / (yield->runs - 1));
}

static double debt_node_s(const struct yield *yield, int cluster_nodes, double now_s)
{
    double repaid_node_s = TRIAL_BUDGET * cluster_nodes * fmax(now_s - yield->debt_s, 0);
    return fmax(yield->debt_node_s - repaid_node_s, 0);
}

bool yield_allows_trial(const struct yield *yield, int cluster_nodes, double now_s)
{
    return debt_node_s(yield, cluster_nodes, now_s) < MAX_DEBT_H * HOUR_S * cluster_nodes;
}

/* The applications will have changed by the next trials, so the old runs are forgotten. */
static void restart_trials(struct yield *yield, double debt)
{
    *yield = (struct yield){.debt_node_s = debt, .debt_s = yield->debt_s};
}

void yield_add(struct yield *yield, struct lane_run run, int cluster_nodes, double now_s)
{
    bool measured = run.speedup > 0;
    if (measured && run.idle_node_s < MAX_IDLE_SHARE * run.held_node_s)
        add_speedup(yield, log(run.speedup));
    double speedup = measured ? run.speedup : yield_speedup(yield);
    double gain_node_s = run.held_node_s * (speedup - 1) - run.idle_node_s;
    yield->debt_node_s = debt_node_s(yield, cluster_nodes, now_s);
    yield->debt_s = now_s;

    double hour_node_s = HOUR_S * cluster_nodes;
    double pause_node_s = (MAX_DEBT_H + TRIAL_BUDGET * PAUSE_H) * hour_node_s;
    if (!yield->enabled) {
        double min_share = mean_log(yield) > ENABLE_MARGIN ? 0 : MIN_TRIAL_CHARGE;
        yield->debt_node_s += fmax(-gain_node_s, min_share * run.held_node_s);
        yield->enabled = mean_log(yield) - uncertainty(yield) > ENABLE_MARGIN;
        if (mean_log(yield) + uncertainty(yield) < ENABLE_MARGIN)
            restart_trials(yield, fmax(yield->debt_node_s, pause_node_s));
        return;
    }
    yield->credit_node_s = fmax(yield->credit_node_s + gain_node_s, 0);
    yield->balance_node_s = fmin(yield->balance_node_s + gain_node_s, MAX_SAVED_H * hour_node_s);
    if (yield->balance_node_s < -MAX_LOSS_H * hour_node_s ||
        (yield->runs >= MIN_RUNS && mean_log(yield) < DISABLE_MARGIN))
        restart_trials(yield,
                       fmax(yield->debt_node_s - fmin(yield->balance_node_s, 0), pause_node_s));
}
