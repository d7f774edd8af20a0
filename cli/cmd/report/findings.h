/* The analysis of a report, which the page and the JSON both show. */
#ifndef WEFT_CLI_CMD_REPORT_FINDINGS_H
#define WEFT_CLI_CMD_REPORT_FINDINGS_H

#include "cli/cmd/report/section.h"
#include "cli/cmd/report/source.h"

#define FINDINGS_MAX_ROWS 20

struct binding {
    size_t fewest_cpus, most_cpus; /* of a rank; 0 if the report gives none */
    const char *memory_policy;     /* "mixed" if the ranks differ; NULL if none gives it */
};

#define FINDINGS_MAX_CALLERS 3

/* Where a site is in the source, and where the program calls the library that holds it. */
struct site_sources {
    struct source own;
    struct {
        const struct site_caller *caller;
        struct source source;
        double share; /* of the site's time */
    } callers[FINDINGS_MAX_CALLERS];
    size_t caller_count;
};

struct findings {
    const struct report *report;
    const char *job_state; /* Slurm's; may be NULL */
    struct efficiency efficiency;
    struct run_facts facts;
    struct binding binding;
    unsigned advice;

    const struct rank *busiest[FINDINGS_MAX_ROWS]; /* the most useful time first */
    size_t busiest_count;
    size_t critical_ranks; /* how many of all ranks stand out, so that others wait for them */
    size_t critical_hosts; /* likewise */

    struct site_sources sources[FINDINGS_MAX_ROWS]; /* of the report's first sites */
    size_t source_count;
};

int findings_gather(struct findings *findings, const struct report *report, struct errmsg *err);

void findings_describe(const struct findings *findings, struct page *page);
void findings_summarise(const struct findings *findings, json_object *summary);

/* The parts of findings_describe() that say which run it was and how it ended, and what it used. */
void findings_describe_run(const struct findings *findings, struct page *page);
void findings_summarise_run(const struct findings *findings, json_object *summary);
void findings_describe_usage(const struct findings *findings, struct page *page);
void findings_summarise_usage(const struct findings *findings, json_object *summary);

/* The parts that appear only in the detailed view. */
void findings_plot(const struct findings *findings, struct page *page);
void findings_list(const struct findings *findings, struct page *page);

struct phrase {
    char text[640];
};

/* Indexed by enum advice. */
extern const char *const advice_names[ADVICE_COUNT];
struct phrase advice_phrase(const struct findings *findings, enum advice advice);

/* "function (file.c:12)", or as much of it as is known, in at most about `width` characters. */
struct phrase site_phrase(const struct findings *findings, size_t index, size_t width);
struct phrase caller_phrase(const struct findings *findings, size_t index, size_t caller,
                            size_t width);

/* "0-3,8" */
struct phrase cpus_phrase(const struct report *report, const struct rank *rank);

#endif
