/* Reports side by side. They come in sets of jobs that ran together; the first set is the baseline,
 * in which each job ran by itself. Unknown values are NAN. */
#ifndef WEFT_CLI_CMD_COMPARE_RUNS_H
#define WEFT_CLI_CMD_COMPARE_RUNS_H

#include <stdbool.h>

#include "cli/lib/page/page.h"
#include "model/analysis/efficiency.h"

#define COMPARE_MAX_REPORTS 64

struct compared_run {
    const char *path;
    char program[65];
    bool complete;
    size_t hosts;
    struct time_totals totals;
    double joules;
    double speedup; /* over the same job in the baseline; only between complete runs */
};

struct compared_set {
    double stp, watts, see;
};

struct comparison {
    size_t jobs; /* in a set */
    size_t run_count;
    struct compared_run runs[COMPARE_MAX_REPORTS];
    struct compared_set sets[COMPARE_MAX_REPORTS];
};

/* `count` is a multiple of `jobs`. Only one report at a time is in memory. */
int comparison_load(struct comparison *comparison, char *const paths[], size_t count, size_t jobs,
                    struct errmsg *err);

/* For page_present(). `data` is a struct comparison. */
void comparison_describe(const void *data, struct page *page);
void comparison_print_json(const void *data);

#endif
