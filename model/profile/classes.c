#include "model/profile/classes.h"

#include <math.h>

#include "model/profile/miss_scale.h"

#define HIGH_PRESSURE 0.55

/* A job that spends a fifth of its time transferring data gains noticeably from a second NIC. A
 * rank that streams 1 GB/s uses about a third of its share of a socket's bandwidth. */
#define NETWORK_TRANSFER_SHARE 0.2
#define MEMORY_TRAFFIC_GB_S 1.0

/* Each class runs about as fast beside its own class as it does compact, where it shares the socket
 * with its own ranks. */
static const struct prior class_priors[] = {
    [CLASS_UNKNOWN] = {{0.22, 0.25 * 0.25}, {0.35, 0.25 * 0.25}, {0.5, 0.3 * 0.3}, SOURCE_NONE},
    [CLASS_COMPUTE] = {{0.05, 0.15 * 0.15}, {0.15, 0.2 * 0.2}, {0.2, 0.2 * 0.2}, SOURCE_NONE},
    [CLASS_MEMORY] = {{0.45, 0.2 * 0.2}, {0.55, 0.2 * 0.2}, {0.85, 0.2 * 0.2}, SOURCE_NONE},
    [CLASS_NETWORK] = {{0.25, 0.2 * 0.2}, {0.35, 0.2 * 0.2}, {0.45, 0.25 * 0.25}, SOURCE_NONE},
};

struct prior prior_of_class(enum job_class class, enum profile_source source)
{
    struct prior prior = class_priors[class];
    if (class != CLASS_UNKNOWN)
        prior.source = source;
    return prior;
}

static double confidence_of(struct gaussian estimate, struct gaussian unknown)
{
    return fmax(0, 1 - sqrt(estimate.variance) / sqrt(unknown.variance));
}

struct traits traits_of_prior(const struct prior *prior)
{
    const struct prior *unknown = &class_priors[CLASS_UNKNOWN];
    return (struct traits){
        .gain = {exp(prior->log_gain.mean), confidence_of(prior->log_gain, unknown->log_gain),
                 prior->source},
        .sensitivity = {prior->sensitivity.mean,
                        confidence_of(prior->sensitivity, unknown->sensitivity), prior->source},
        .pressure = {prior->pressure.mean, confidence_of(prior->pressure, unknown->pressure),
                     prior->source},
    };
}

/* Slack is not in transfer_share: a rank that waits puts no load on the network. */
static enum job_class class_of_run(const struct run *run, double miss_scale)
{
    if (run->transfer_share >= NETWORK_TRANSFER_SHARE)
        return CLASS_NETWORK;
    if (run->traffic_gb_s >= miss_scale * MEMORY_TRAFFIC_GB_S ||
        compact_misses_per_ki(run) >= miss_scale * MEMORY_MISSES_PER_KI)
        return CLASS_MEMORY;
    return CLASS_COMPUTE;
}

enum job_class class_from_summaries(const struct run *runs, int count, double miss_scale,
                                    double *confidence)
{
    double votes[CLASS_NETWORK + 1] = {0}, total = 0;
    enum job_class best = CLASS_UNKNOWN;
    bool counted = false;
    for (int i = count - 1, used = 0; i >= 0 && used < MAX_SUMMARIES; i--) {
        if (isnan(runs[i].transfer_share))
            continue;
        enum job_class class = class_of_run(&runs[i], miss_scale);
        /* Without counters, computing cannot be told from waiting for memory. */
        bool no_counters = class == CLASS_COMPUTE && isnan(runs[i].traffic_gb_s);
        counted |= class == CLASS_COMPUTE && !no_counters;
        votes[class] += no_counters ? 0.25 : 1;
        total += no_counters ? 0.25 : 1;
        used++;
        if (votes[class] > votes[best])
            best = class;
    }
    *confidence = 0.8 * votes[best] / (total + 0.5);
    if (best == CLASS_COMPUTE && !counted)
        *confidence = fmin(*confidence, DECLARED_CONFIDENCE - 0.1);
    return best;
}

enum job_class class_from_traits(double gain, double pressure, enum job_class hint)
{
    if (gain < MILD_GAIN)
        return hint == CLASS_NETWORK ? CLASS_NETWORK : CLASS_COMPUTE;
    /* A job with a high gain and a low pressure must be gaining from the added network links. */
    return hint == CLASS_NETWORK || pressure < HIGH_PRESSURE ? CLASS_NETWORK : CLASS_MEMORY;
}
