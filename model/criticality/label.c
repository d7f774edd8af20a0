#include "model/criticality/label.h"

#include <math.h>

#include "common/util/array.h"

/* A slot of `struct releases` covers 2^18 ns. Its upper 32 bits number the time interval, and
 * its lower 32 bits hold the wait in microseconds. */
#define SLOT_SHIFT 18
/* Bounds the work for a long wait, of which only the end matters. */
#define MAX_SLOTS_READ 64

const struct thresholds default_thresholds = {
    .imbalance_ms = 0.5, .imbalance_share = 0.1, .share = 0.25, .confidence = 0.95};
const struct thresholds least_thresholds = {0.1, 0, 0.01, 0.5};
const struct thresholds greatest_thresholds = {3.6e6, 0.99, 0.99, 0.9999};

const char *const outcome_names[OUTCOME_COUNT] = {
    "true_positives", "false_positives", "true_negatives", "false_negatives", "unanswered"};

double phase_least_imbalance_ns(const struct phase *phase, const struct thresholds *thresholds)
{
    return MAX(thresholds->imbalance_ms * 1e6,
               thresholds->imbalance_share * (double)(phase->compute_ns + phase->wait_ns));
}

enum verdict phase_label(const struct phase *phase, const struct thresholds *thresholds)
{
    double imbalance_ns = (double)MAX(phase->imbalance_ns, phase->wait_ns);
    if (imbalance_ns < phase_least_imbalance_ns(phase, thresholds))
        return VERDICT_UNSURE;
    return (double)phase->wait_ns < thresholds->share * imbalance_ns ? VERDICT_CRITICAL
                                                                     : VERDICT_NOT_CRITICAL;
}

int64_t releases_post(struct releases *releases, int64_t release_ns, int64_t wait_ns)
{
    uint32_t stretch = (uint32_t)(release_ns >> SLOT_SHIFT);
    uint64_t entry = (uint64_t)stretch << 32 | (uint64_t)MIN(wait_ns / 1000, UINT32_MAX);
    atomic_uint_least64_t *slot = &releases->slots[stretch % RELEASE_SLOTS];
    uint64_t old = atomic_load(slot);
    while ((old >> 32 != stretch || old < entry) &&
           !atomic_compare_exchange_weak(slot, &old, entry))
        continue;
    return old >> 32 == stretch ? (int64_t)(uint32_t)old * 1000 : 0;
}

int64_t releases_longest(const struct releases *releases, const struct phase *phase)
{
    int64_t last = (phase->release_ns + RELEASE_TOLERANCE_NS) >> SLOT_SHIFT;
    int64_t first = MAX(phase->arrival_ns, 0) >> SLOT_SHIFT;
    uint32_t longest_us = 0;
    for (int64_t stretch = MAX(first, last - MAX_SLOTS_READ); stretch <= last; stretch++) {
        uint64_t entry = atomic_load(&releases->slots[stretch % RELEASE_SLOTS]);
        if (entry >> 32 == (uint32_t)stretch)
            longest_us = MAX(longest_us, (uint32_t)entry);
    }
    return (int64_t)longest_us * 1000;
}

void score_add(struct score *score, enum verdict answer, enum verdict label)
{
    if (label == VERDICT_UNSURE)
        return;
    if (answer == VERDICT_UNSURE)
        score->counts[UNANSWERED]++;
    else if (answer == VERDICT_CRITICAL)
        score->counts[answer == label ? TRUE_POSITIVES : FALSE_POSITIVES]++;
    else
        score->counts[answer == label ? TRUE_NEGATIVES : FALSE_NEGATIVES]++;
}

double score_answers(const struct score *score)
{
    const double *counts = score->counts;
    return counts[TRUE_POSITIVES] + counts[FALSE_POSITIVES] + counts[TRUE_NEGATIVES] +
           counts[FALSE_NEGATIVES];
}

double score_phases(const struct score *score)
{
    return score_answers(score) + score->counts[UNANSWERED];
}

static double share_of(double part, double rest)
{
    return part + rest > 0 ? part / (part + rest) : NAN;
}

double score_false_positive_rate(const struct score *score)
{
    return share_of(score->counts[FALSE_POSITIVES], score->counts[TRUE_NEGATIVES]);
}

double score_false_negative_rate(const struct score *score)
{
    return share_of(score->counts[FALSE_NEGATIVES], score->counts[TRUE_POSITIVES]);
}

double score_coverage(const struct score *score)
{
    return share_of(score_answers(score), score->counts[UNANSWERED]);
}
