/* The cluster's lanes and queue, and the health of Weft's parts, as they are now. */
#ifndef WEFT_CLI_CMD_STATUS_SNAPSHOT_H
#define WEFT_CLI_CMD_STATUS_SNAPSHOT_H

#include <stdio.h>

#include "cli/lib/page/page.h"
#include "cli/lib/site/health.h"

#define SNAPSHOT_MAX_PAIRS 10

/* What the lanes of a node hold. */
enum node_use {
    USE_PAIRED,
    USE_BESIDE_PLAIN, /* a striped job, and plain ones */
    USE_IDLE_LANE,    /* a striped job alone */
    USE_SPREAD,
    USE_COUNT
};
extern const char *const node_use_names[USE_COUNT];

enum job_layout {
    LAYOUT_STRIPE,
    LAYOUT_SPREAD,
    LAYOUT_AS_WRITTEN, /* an automatic job without a lane */
    LAYOUT_PLAIN,
    LAYOUT_COUNT
};
extern const char *const job_layout_names[LAYOUT_COUNT];

/* Why a job of Weft's is pending. */
struct wait_reason {
    const char *name, *meaning;
};
#define WAIT_REASON_COUNT 12
extern const struct wait_reason wait_reasons[WAIT_REASON_COUNT];

struct running_pair {
    char jobs[2][32];
    const char *classes[2];
    size_t nodes;
};

struct snapshot {
    /* If either is false, what needs the controller is not set. */
    bool asks_controller, controller_is_up;
    struct errmsg controller_error;
    bool off;
    bool is_partial; /* Slurm may be hiding other users' jobs */
    size_t nodes, nodes_by_use[USE_COUNT];
    size_t running[LAYOUT_COUNT];
    size_t pending[WAIT_REASON_COUNT];
    size_t pair_count;
    struct running_pair pairs[SNAPSHOT_MAX_PAIRS]; /* those with the most nodes */
    size_t
        unmeasured_jobs; /* with a partner for long enough, but no word from their node's agent */
    char unmeasured_node[64];
    struct module_health health;

    struct plugstack plugstack;
    struct part_health agents_summary;
    struct agent_health agents[HEALTH_MAX_AGENTS];
    size_t agent_count;
};

/* Zero it, and set `asks_controller`. A controller that does not answer is a finding, not a
 * failure. */
void snapshot_take(struct snapshot *snapshot);

/* Adds what squeue shows. */
int snapshot_read_queue(struct snapshot *snapshot, struct errmsg *err);

/* Whether no part is known to have failed. */
bool snapshot_is_healthy(const struct snapshot *snapshot);

/* For page_present() and file_print(). `data` is a struct snapshot. */
void snapshot_describe(const void *data, struct page *page);
void snapshot_print_json(const void *data);
void snapshot_print_metrics(FILE *out, const void *data);

#endif
