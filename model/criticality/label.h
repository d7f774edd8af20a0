/* Which ranks turned out to be critical, and how well that was predicted. */
#ifndef WEFT_MODEL_CRITICALITY_LABEL_H
#define WEFT_MODEL_CRITICALITY_LABEL_H

#include <stdatomic.h>
#include <stdint.h>

#include "model/criticality/phase.h"
#include "model/criticality/verdict.h"

struct thresholds {
    double imbalance_ms;    /* a phase with less imbalance has no label */
    double imbalance_share; /* nor has one whose imbalance is less than this part of its length */
    double share;           /* a rank that waits less than this part of the imbalance is critical */
    double confidence;      /* how likely an answer must be for the model to give it */
};

extern const struct thresholds default_thresholds, least_thresholds, greatest_thresholds;

/* The least imbalance that gives the phase a label. */
double phase_least_imbalance_ns(const struct phase *phase, const struct thresholds *thresholds);

/* Equation 4.1 of Kocoloski's dissertation (Pittsburgh, 2017), which has 10 ms, 0 and 0.25. */
enum verdict phase_label(const struct phase *phase, const struct thresholds *thresholds);

/* Point-to-point waits have no collective from which to take the imbalance. However, a rank that
 * others wait for ends their waits when it arrives. So a phase's imbalance is the longest wait
 * that ended between the rank's arrival and this long after its own release. For a collective,
 * both definitions agree. */
#define RELEASE_TOLERANCE_NS 500000

#define RELEASE_SLOTS 2048

/* The longest wait that ended in each recent time interval. Processes share it without a lock,
 * at a cost that is independent of their number. Zero-initialise it. */
struct releases {
    atomic_uint_least64_t slots[RELEASE_SLOTS];
};

/* Returns the longest wait that the interval had before. */
int64_t releases_post(struct releases *releases, int64_t release_ns, int64_t wait_ns);
int64_t releases_longest(const struct releases *releases, const struct phase *phase);

/* Counts of labelled phases. They are doubles so that MPI can sum them directly. */
enum outcome {
    TRUE_POSITIVES,
    FALSE_POSITIVES,
    TRUE_NEGATIVES,
    FALSE_NEGATIVES,
    UNANSWERED,
    OUTCOME_COUNT
};
extern const char *const outcome_names[OUTCOME_COUNT];

struct score {
    double counts[OUTCOME_COUNT];
};

/* Ignores a phase without a label. */
void score_add(struct score *score, enum verdict answer, enum verdict label);
double score_phases(const struct score *score);
double score_answers(const struct score *score);

/* Each is NAN if its denominator is 0. The false positive rate is the share of predictions for
 * non-critical ranks that said "critical". The false negative rate is the converse. */
double score_false_positive_rate(const struct score *score);
double score_false_negative_rate(const struct score *score);
double score_coverage(const struct score *score);

#endif
