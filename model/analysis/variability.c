#include "model/analysis/variability.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_statistics_double.h>

#define STRIDE (sizeof(struct timing) / sizeof(double))

static const double least_cv = 0.01;
/* Rounding must not give a symmetric sample a sign. */
static const double least_skewness = 1e-9;
/* The probability of reporting any rank as slow when all are alike, before the threshold
 * applies. */
static const double false_alarm_chance = 0.01;

struct moments moments_of(const double *values, size_t stride, size_t count)
{
    double mean = gsl_stats_mean(values, stride, count);
    double deviation = gsl_stats_sd_with_fixed_mean(values, stride, count, mean);
    struct moments moments = {mean, deviation, 0};
    if (deviation == 0 || deviation < least_cv * mean)
        return moments;
    moments.rv = gsl_stats_kurtosis_m_sd(values, stride, count, mean, deviation) + 3;
    if (gsl_stats_skew_m_sd(values, stride, count, mean, deviation) < -least_skewness)
        moments.rv = -moments.rv;
    return moments;
}

enum distribution distribution_of(double rv)
{
    if (fabs(rv) > 4)
        return rv > 0 ? DISTRIBUTION_SLOW_OUTLIERS : DISTRIBUTION_FAST_OUTLIERS;
    return rv == 0 ? DISTRIBUTION_STEADY : fabs(rv) <= 2 ? DISTRIBUTION_MODES : DISTRIBUTION_NORMAL;
}

enum key {
    BY_RANK,
    BY_ITERATION
};

static uint32_t key_of(const struct timing *timing, enum key key)
{
    return key == BY_RANK ? timing->rank : timing->iteration;
}

static bool is_sorted(const struct timing *timings, size_t count, enum key key)
{
    for (size_t i = 1; i < count; i++)
        if (key_of(&timings[i], key) < key_of(&timings[i - 1], key))
            return false;
    return true;
}

/* A radix sort, since it is stable, and several times faster than qsort() on millions. */
static int sort_timings(struct timing *timings, size_t count, enum key key, struct errmsg *err)
{
    enum {
        DIGIT_BITS = 11,
        DIGITS = 1 << DIGIT_BITS
    };
    struct timing *spare = reallocarray(NULL, count, sizeof *spare);
    if (!spare)
        return error_set(err, "out of memory");
    for (int shift = 0; shift < 32 && !is_sorted(timings, count, key); shift += DIGIT_BITS) {
        size_t starts[DIGITS + 1] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(key_of(&timings[i], key) >> shift) % DIGITS + 1]++;
        for (size_t digit = 1; digit < DIGITS; digit++)
            starts[digit] += starts[digit - 1];
        for (size_t i = 0; i < count; i++)
            spare[starts[(key_of(&timings[i], key) >> shift) % DIGITS]++] = timings[i];
        memcpy(timings, spare, count * sizeof *timings);
    }
    free(spare);
    return 0;
}

/* How many timings from `first` on have its key. */
static size_t group_length(const struct timing *first, const struct timing *end, enum key key)
{
    const struct timing *next = first + 1;
    while (next < end && key_of(next, key) == key_of(first, key))
        next++;
    return (size_t)(next - first);
}

static uint32_t common_divisor(uint32_t a, uint32_t b)
{
    return b == 0 ? a : common_divisor(b, a % b);
}

/* Counts the distinct keys. A program that times every tenth iteration has no gaps. */
static size_t count_keys(const struct timing *timings, size_t count, enum key key,
                         struct gaps *gaps)
{
    size_t groups = 1;
    uint32_t step = 0;
    for (size_t i = 1; i < count; i++) {
        uint32_t distance = key_of(&timings[i], key) - key_of(&timings[i - 1], key);
        groups += distance > 0;
        step = common_divisor(distance, step);
    }
    for (size_t i = 1; step > 0 && i < count; i++) {
        uint32_t before = key_of(&timings[i - 1], key);
        uint32_t steps = (key_of(&timings[i], key) - before) / step;
        if (steps > 1 && gaps->count == 0)
            gaps->first = before + step;
        gaps->count += steps > 1 ? steps - 1 : 0;
    }
    return groups;
}

static int analyse_ranks(struct variability *result, struct timing *timings, size_t count,
                         struct errmsg *err)
{
    if (sort_timings(timings, count, BY_RANK, err) < 0)
        return -1;
    result->rank_count = count_keys(timings, count, BY_RANK, &result->absent_ranks);
    if (!(result->ranks = calloc(result->rank_count, sizeof *result->ranks)))
        return error_set(err, "out of memory");
    const struct timing *first = timings;
    for (size_t i = 0; i < result->rank_count; i++) {
        size_t length = group_length(first, timings + count, BY_RANK);
        result->ranks[i] =
            (struct rank_timing){.rank = first->rank,
                                 .count = (uint32_t)length,
                                 .moments = moments_of(&first->seconds, STRIDE, length)};
        first += length;
    }
    return 0;
}

static int check_ranks_present(struct variability *result, const struct timing *group,
                               size_t length, struct errmsg *err)
{
    for (size_t i = 1; i < length; i++)
        if (group[i].rank == group[i - 1].rank)
            return error_set(err, "rank %u has iteration %u twice; is this more than one run?",
                             group[i].rank, group[i].iteration);
    if (length < result->rank_count && result->missing == 0) {
        size_t i = 0;
        while (i < length && group[i].rank == result->ranks[i].rank)
            i++;
        result->first_missing = (struct timing){result->ranks[i].rank, group->iteration, NAN};
    }
    result->missing += result->rank_count - length;
    return 0;
}

static int analyse_iterations(struct variability *result, struct timing *timings, size_t count,
                              struct errmsg *err)
{
    if (sort_timings(timings, count, BY_ITERATION, err) < 0)
        return -1;
    result->iteration_count = count_keys(timings, count, BY_ITERATION, &result->absent_iterations);
    if (!(result->iterations = calloc(result->iteration_count, sizeof *result->iterations)))
        return error_set(err, "out of memory");
    double mean_sum_s = 0, longest_sum_s = 0;
    const struct timing *first = timings;
    for (size_t i = 0; i < result->iteration_count; i++) {
        size_t length = group_length(first, timings + count, BY_ITERATION);
        if (check_ranks_present(result, first, length, err) < 0)
            return -1;
        struct moments moments = moments_of(&first->seconds, STRIDE, length);
        double longest_s = gsl_stats_max(&first->seconds, STRIDE, length);
        result->iterations[i] = (struct iteration_timing){
            moments.rv, (float)moments.mean, (float)longest_s, first->iteration, (uint32_t)length};
        mean_sum_s += moments.mean;
        longest_sum_s += longest_s;
        first += length;
    }
    result->cost = longest_sum_s / mean_sum_s - 1;
    return 0;
}

/* The lower median, so that one slow core of two, or one slow node of two, is found. */
static const struct rank_timing *find_typical(struct variability *result)
{
    size_t count = result->rank_count;
    double *means = calloc(count, sizeof *means);
    if (!means)
        return NULL;
    for (size_t i = 0; i < count; i++)
        means[i] = result->ranks[i].moments.mean;
    double lasting = gsl_stats_max(means, 1, count) / gsl_stats_mean(means, 1, count) - 1;
    result->lasting_cost = fmin(lasting, result->cost);
    result->typical_s = gsl_stats_select(means, 1, count, (count - 1) / 2);
    free(means);

    const struct rank_timing *typical = result->ranks;
    while (typical->moments.mean != result->typical_s)
        typical++;
    return typical;
}

/* Sums of a rank's time less the typical rank's in the same iteration. What slows all ranks at
 * once, or a phase of the program, cancels there. */
struct excess {
    double count, sum_s, squares;
};

static int by_rank(const void *key, const void *item)
{
    uint32_t wanted = *(const uint32_t *)key, rank = ((const struct rank_timing *)item)->rank;
    return (wanted > rank) - (wanted < rank);
}

static size_t index_of_rank(const struct variability *result, uint32_t rank)
{
    const struct rank_timing *found =
        bsearch(&rank, result->ranks, result->rank_count, sizeof *found, by_rank);
    return (size_t)(found - result->ranks);
}

static void add_excesses(const struct variability *result, const struct timing *group,
                         size_t length, uint32_t typical_rank, struct excess *excesses)
{
    const struct timing *typical = group;
    while (typical < group + length && typical->rank != typical_rank)
        typical++;
    for (size_t i = 0; typical < group + length && i < length; i++) {
        size_t index = length == result->rank_count ? i : index_of_rank(result, group[i].rank);
        double excess_s = group[i].seconds - typical->seconds;
        excesses[index].count++;
        excesses[index].sum_s += excess_s;
        excesses[index].squares += excess_s * excess_s;
    }
}

/* A paired t-test with Bonferroni's correction. A single long iteration raises the deviation as
 * much as the mean, so it cannot make a rank significant. */
static bool is_significant(struct excess excess, size_t rank_count)
{
    if (excess.count < 2 || excess.sum_s <= 0)
        return false;
    double mean_s = excess.sum_s / excess.count;
    double variance = (excess.squares - mean_s * excess.sum_s) / (excess.count - 1);
    if (variance <= 0)
        return true;
    double chance = gsl_cdf_tdist_Q(mean_s / sqrt(variance / excess.count), excess.count - 1);
    return chance * (double)rank_count < false_alarm_chance;
}

static int find_slow_ranks(struct variability *result, const struct timing *timings,
                           double threshold, struct errmsg *err)
{
    const struct rank_timing *typical = find_typical(result);
    struct excess *excesses = typical ? calloc(result->rank_count, sizeof *excesses) : NULL;
    if (!excesses)
        return error_set(err, "out of memory");
    for (size_t i = 0; i < result->iteration_count; timings += result->iterations[i++].count)
        add_excesses(result, timings, result->iterations[i].count, typical->rank, excesses);
    for (size_t i = 0; i < result->rank_count; i++) {
        struct rank_timing *rank = &result->ranks[i];
        rank->slow = rank->moments.mean > (1 + threshold) * result->typical_s &&
                     is_significant(excesses[i], result->rank_count);
        result->slow_ranks += rank->slow;
    }
    free(excesses);
    return 0;
}

int variability_analyse(struct variability *result, struct timing *timings, size_t count,
                        double threshold, struct errmsg *err)
{
    *result = (struct variability){0};
    if (analyse_ranks(result, timings, count, err) == 0 &&
        analyse_iterations(result, timings, count, err) == 0 &&
        find_slow_ranks(result, timings, threshold, err) == 0)
        return 0;
    variability_clear(result);
    return -1;
}

void variability_clear(struct variability *result)
{
    free(result->ranks);
    free(result->iterations);
    *result = (struct variability){0};
}

bool variability_node_is_slow(size_t slow_ranks, size_t ranks, size_t nodes)
{
    return nodes > 1 && ranks > 1 && 2 * slow_ranks > ranks;
}
