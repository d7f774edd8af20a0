/* The jobs that ended in a period, summed by application, user or account. */
#ifndef WEFT_CLI_CMD_JOBS_PERIOD_H
#define WEFT_CLI_CMD_JOBS_PERIOD_H

#include "cli/lib/page/page.h"
#include "cli/lib/sacct.h"
#include "common/io/json/names.h"
#include "model/analysis/job_sums.h"

#define PERIOD_MAX_LISTED 1000
#define PERIOD_BASELINE_DAYS 30

enum job_grouping {
    GROUP_BY_APPLICATION,
    GROUP_BY_USER,
    GROUP_BY_ACCOUNT
};
extern const char *const job_grouping_names[];

struct job_group {
    struct named named;
    struct job_sums sums;
};

struct slowed_job {
    char id[32], user[32], name[64];
    enum slowdown_basis basis;
    struct interval slowdown;
    double lost_s;
};
extern const char *const slowdown_basis_names[];

struct job_end {
    time_t time;
    float allocated_s, waiting_s;
};

/* Set `by` and `listed`, and leave the rest zero. */
struct period {
    int by;              /* an enum job_grouping */
    long listed;         /* the rows of a table */
    struct names groups; /* of struct job_group, the most CPU time first */
    struct job_sums total;
    VECTOR(struct slowed_job) slowed; /* at most `listed`, the most lost first */
    VECTOR(struct job_end) ends;
    time_t first_end, last_end;
    size_t damaged; /* jobs with a word of Weft's that cannot be read */
};

/* Call period_clear() even after a failure. */
int period_read(struct period *period, const struct sacct_query *query, struct errmsg *err);
void period_clear(struct period *period);

/* What the gain rests on, in words; NULL if no job was compared. */
const char *period_gain_basis(const struct job_sums *sums);

/* For page_present(). `data` is a struct period. */
void period_describe(const void *data, struct page *page);
void period_print_json(const void *data);

#endif
