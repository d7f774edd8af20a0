#include "cli/cmd/variability/study.h"

#include "common/util/array.h"

static int slowest_rank_first(const void *a, const void *b)
{
    const struct rank_timing *first = *(void *const *)a, *second = *(void *const *)b;
    int order =
        (first->moments.mean < second->moments.mean) - (first->moments.mean > second->moments.mean);
    return order != 0 ? order : (first > second) - (first < second);
}

static int slowest_node_first(const void *a, const void *b)
{
    const struct study_node *first = *(void *const *)a, *second = *(void *const *)b;
    if (first->slow != second->slow)
        return second->slow - first->slow;
    double first_s = first->mean_sum_s * (double)second->ranks;
    double second_s = second->mean_sum_s * (double)first->ranks;
    return (first_s < second_s) - (first_s > second_s);
}

static void find_slow_nodes(struct study *study)
{
    const struct variability *result = &study->result;
    for (size_t i = 0; i < result->rank_count; i++) {
        struct study_node *node = study->locations.items[result->ranks[i].rank].node;
        if (!node)
            continue;
        node->ranks++;
        node->slow_ranks += result->ranks[i].slow;
        node->mean_sum_s += result->ranks[i].moments.mean;
    }
    size_t count = study->nodes.all.count;
    for (size_t i = 0; i < count; i++) {
        struct study_node *node = study->nodes.all.items[i];
        node->slow = variability_node_is_slow(node->slow_ranks, node->ranks, count);
        study->slow_node_count += node->slow;
    }
    names_sort(&study->nodes, slowest_node_first);
}

/* The timings are sorted by iteration. One in which all ranks took as long has no slowest. */
static void count_hosts_of_slowest(struct study *study)
{
    const struct timing *timing = study->timings.items, *end = timing + study->timings.count;
    while (timing < end) {
        const struct timing *first = timing, *slowest = timing;
        bool differ = false;
        for (; timing < end && timing->iteration == first->iteration; timing++) {
            differ |= timing->seconds != first->seconds;
            slowest = timing->seconds > slowest->seconds ? timing : slowest;
        }
        struct study_node *node = differ ? study->locations.items[slowest->rank].node : NULL;
        if (!node)
            continue;
        study->hosting_node_count += node->slowest_in++ == 0;
        if (!study->usual_host || node->slowest_in > study->usual_host->slowest_in)
            study->usual_host = node;
    }
}

int study_analyse(struct study *study, double threshold, struct errmsg *err)
{
    struct variability *result = &study->result;
    study->threshold = threshold;
    if (variability_analyse(result, study->timings.items, study->timings.count, threshold, err) < 0)
        return -1;
    find_slow_nodes(study);
    count_hosts_of_slowest(study);
    for (size_t i = 0; i < result->rank_count; i++) {
        const struct rank_timing *rank = &result->ranks[i];
        const struct study_node *node = study->locations.items[rank->rank].node;
        if (rank->slow && !(node && node->slow) && !vector_push(&study->slow_cores, rank))
            return error_set(err, "out of memory");
    }
    if (study->slow_cores.count > 0)
        qsort(study->slow_cores.items, study->slow_cores.count, sizeof(void *), slowest_rank_first);
    return 0;
}

void study_clear(struct study *study)
{
    free(study->timings.items);
    free(study->locations.items);
    names_clear(&study->nodes);
    variability_clear(&study->result);
    free(study->slow_cores.items);
}

double study_node_ratio(const struct study *study, const struct study_node *node)
{
    return node->mean_sum_s / (double)node->ranks / study->result.typical_s;
}

double study_rank_ratio(const struct study *study, const struct rank_timing *rank)
{
    return rank->moments.mean / study->result.typical_s;
}

size_t study_sample_count(const struct study *study, enum direction direction)
{
    return direction == TEMPORAL ? study->result.rank_count : study->result.iteration_count;
}

double study_rv(const struct study *study, enum direction direction, size_t index)
{
    const struct variability *result = &study->result;
    return direction == TEMPORAL ? result->ranks[index].moments.rv : result->iterations[index].rv;
}

struct readings study_readings(const struct study *study, enum direction direction)
{
    struct readings readings = {0};
    for (size_t i = 0; i < study_sample_count(study, direction); i++) {
        double rv = study_rv(study, direction, i);
        enum distribution reading = distribution_of(rv);
        if (readings.counts[reading]++ == 0)
            readings.lowest[reading] = readings.highest[reading] = rv;
        readings.lowest[reading] = MIN(readings.lowest[reading], rv);
        readings.highest[reading] = MAX(readings.highest[reading], rv);
    }
    for (enum distribution reading = 0; reading < DISTRIBUTION_COUNT; reading++)
        if (readings.counts[reading] > readings.counts[readings.commonest])
            readings.commonest = reading;
    return readings;
}

const char *reading_in_words(enum distribution reading, enum direction direction)
{
    static const char *const words[DISTRIBUTION_COUNT][2] = {
        [DISTRIBUTION_STEADY] = {"steady, within 1%", "all ranks alike, within 1%"},
        [DISTRIBUTION_MODES] = {"a broad spread, or several speeds",
                                "a broad spread, or groups of unlike ranks"},
        [DISTRIBUTION_NORMAL] = {"noise, without far outliers", "scatter, without far outliers"},
        [DISTRIBUTION_SLOW_OUTLIERS] = {"rare iterations are far slower",
                                        "a few ranks are far slower"},
        [DISTRIBUTION_FAST_OUTLIERS] = {"rare iterations are far faster",
                                        "a few ranks are far faster"},
    };
    return words[reading][direction];
}
