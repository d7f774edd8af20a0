/* What `weft replay` found, and the ways of showing it. */
#ifndef WEFT_CLI_CMD_REPLAY_RESULTS_H
#define WEFT_CLI_CMD_REPLAY_RESULTS_H

#include "cli/cmd/replay/trace.h"
#include "cli/cmd/replay/verdict.h"
#include "cli/lib/page/page.h"

struct policy_result {
    struct replay_outcome *outcomes; /* NULL unless the policy was run */
    struct replay_metrics metrics;
};

/* The compact policy is always run, as the baseline. */
struct replay_results {
    const struct app_table *apps;
    const struct trace *trace;
    struct replay_setup setup; /* its policy is the one that the headline is about */
    struct policy_result of[REPLAY_POLICY_COUNT];
};

/* Of the headline's policy. */
struct replay_verdict replay_results_verdict(const struct replay_results *results);

/* What was left out of the trace, and whether it overloads the cluster. */
void trace_describe_notes(const struct trace *trace, const struct replay_setup *setup,
                          struct page *page);

/* For page_present(). `data` is a struct replay_results. */
void replay_describe(const void *data, struct page *page);
void replay_print_json(const void *data);

/* Writes a CSV row for each job, under the headline's policy. */
int replay_write_schedule(const struct replay_results *results, const char *path,
                          struct errmsg *err);

#endif
