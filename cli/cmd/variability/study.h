/* Timings from a table or a report, and what they show. */
#ifndef WEFT_CLI_CMD_VARIABILITY_STUDY_H
#define WEFT_CLI_CMD_VARIABILITY_STUDY_H

#include "cli/lib/page/page.h"
#include "common/io/json/names.h"
#include "model/analysis/variability.h"

#define STUDY_MAX_RANK 999999
#define STUDY_MAX_TIMINGS 100000000
#define NO_CPU (-1)

struct study_node {
    struct named named;
    size_t ranks, slow_ranks;
    size_t slowest_in; /* iterations whose slowest rank it had */
    double mean_sum_s;
    bool slow;
};

struct rank_location {
    struct study_node *node; /* NULL if it is not known */
    int cpu;
    float cpu_share; /* of its time outside MPI, from a report; else NAN */
};

struct study {
    VECTOR(struct timing) timings;
    VECTOR(struct rank_location) locations; /* by rank */
    struct names nodes;                     /* of struct study_node */
    char subject[65];                       /* the kernel or the program; may be empty */
    size_t blank_cells;
    bool from_report;
    double
        interval_s; /* of a report, which takes the place of an iteration; NAN for the whole run */

    double threshold;
    struct variability result;
    size_t slow_node_count;
    size_t hosting_node_count; /* that had the slowest rank of any iteration */
    const struct study_node *usual_host;
    /* Slow ranks on nodes that are not slow as a whole, the slowest first. */
    VECTOR(const struct rank_timing *) slow_cores;
};

/* The study must be all zero at first. Call study_clear() whether or not these succeed. */
int study_read_table(struct study *study, const char *path, struct errmsg *err);
int study_read_report(struct study *study, const char *path, struct errmsg *err);
int study_analyse(struct study *study, double threshold, struct errmsg *err);
void study_clear(struct study *study);

/* The node's ranks' mean time, and the rank's, over the typical rank's. */
double study_node_ratio(const struct study *study, const struct study_node *node);
double study_rank_ratio(const struct study *study, const struct rank_timing *rank);

enum direction {
    TEMPORAL, /* one sample for each rank */
    SPATIAL   /* one for each iteration */
};
size_t study_sample_count(const struct study *study, enum direction direction);
double study_rv(const struct study *study, enum direction direction, size_t index);

/* How many samples have each reading, and the range of their RV. */
struct readings {
    size_t counts[DISTRIBUTION_COUNT];
    double lowest[DISTRIBUTION_COUNT], highest[DISTRIBUTION_COUNT];
    enum distribution commonest;
};
struct readings study_readings(const struct study *study, enum direction direction);
const char *reading_in_words(enum distribution reading, enum direction direction);

void study_plot(const struct study *study, struct page *page);

/* For page_present(). `data` is a struct study. */
void study_describe(const void *data, struct page *page);
void study_print_json(const void *data);

#endif
