#include "model/analysis/trial.h"

#include <math.h>

#include "model/profile/classes.h"

/* The bands of Breslow's table 2.2. */
static const double medium_gain = 1.2, high_gain = 1.4;
static const double least_useful_stp = 1.02;
static const double least_fair_speedup = 0.95;
/* Where even the heavy partner gains less than this from a lane, nothing competes for memory. */
static const double least_heavy_gain = 1.05;

static bool is_worthwhile(double stp, double own_speedup)
{
    return stp >= least_useful_stp && own_speedup >= least_fair_speedup;
}

/* On compact nodes the heavy partner runs beside its own ranks, which defines a pressure of 1. */
static double pressure_of(const struct trial_metrics *metrics)
{
    struct ratio spread = metrics->heavy_spread, striped = metrics->heavy_striped;
    if (!(spread.value >= least_heavy_gain && spread.low > 1) || isnan(striped.value))
        return NAN;
    return fmax(0, 1 - log(striped.value) / log(spread.value));
}

static enum fewer_ranks compare_fewer_ranks(struct ratio halved)
{
    if (isnan(halved.value))
        return FEWER_UNTRIED;
    return halved.low > 1 ? FEWER_FASTER : halved.high < 1 ? FEWER_SLOWER : FEWER_UNCLEAR;
}

/* Recommend a layout only if the confidence intervals support its gain. */
static void choose_layout(const struct trial_metrics *metrics, struct trial_verdict *verdict)
{
    double best_stp = 0;
    bool might_gain = !(metrics->spread.high < medium_gain);
    for (size_t i = 0; i < metrics->partner_count; i++) {
        const struct trial_pairing *pairing = &metrics->pairings[i];
        might_gain |=
            isnan(pairing->stp.high) || is_worthwhile(pairing->stp.high, pairing->job.high);
        if (pairing->job.value < metrics->pairings[verdict->worst_partner].job.value)
            verdict->worst_partner = i;
        if (pairing->stp.low > 1 && is_worthwhile(pairing->stp.value, pairing->job.value) &&
            pairing->stp.value > best_stp) {
            best_stp = pairing->stp.value;
            verdict->best_partner = i;
        }
    }
    /* A spread job holds twice the nodes, so its throughput is half of its speed-up. */
    bool spread_gains = metrics->spread.low > 1 && metrics->spread.value >= medium_gain;
    if (spread_gains && metrics->spread.value / 2 > best_stp)
        verdict->layout = TRIAL_SPREAD;
    else if (best_stp > 0)
        verdict->layout = TRIAL_STRIPE;
    else
        verdict->is_open = might_gain;
}

struct trial_verdict trial_judge(const struct trial_metrics *metrics)
{
    struct trial_verdict verdict = {.layout = TRIAL_COMPACT,
                                    .fewer_ranks = compare_fewer_ranks(metrics->halved),
                                    .pressure = pressure_of(metrics)};
    choose_layout(metrics, &verdict);
    double gain = metrics->spread.value;
    if (!isnan(gain)) {
        verdict.class = class_from_traits(gain, verdict.pressure, metrics->hint);
        verdict.gain_band = gain >= high_gain ? "high" : gain >= medium_gain ? "medium" : "mild";
    }
    return verdict;
}
