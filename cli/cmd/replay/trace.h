/* A trace of jobs, in the Standard Workload Format or as `sacct --parsable2` prints it. */
#ifndef WEFT_CLI_CMD_REPLAY_TRACE_H
#define WEFT_CLI_CMD_REPLAY_TRACE_H

#include "cli/cmd/replay/app_table.h"
#include "common/util/vector.h"
#include "model/replay/replay.h"

#define TRACE_MAX_JOBS 5000000

struct trace_request {
    const char *path;
    int nodes, cores_per_node;
    const struct app_table *apps;
    uint64_t seed;         /* for jobs that do not say which application they are */
    const char *partition; /* NULL for the jobs of all partitions */
};

struct trace {
    VECTOR(struct replay_job) jobs; /* in order of submission; the caller frees the items */
    size_t never_ran, too_large;    /* jobs that were skipped */
    size_t ragged;                  /* lines that were skipped for their number of cells */
    size_t drawn;                   /* jobs whose application was chosen at random */
    size_t other_partitions;        /* jobs that were skipped for their partition */
    bool mixes_partitions;          /* the jobs that were kept ran in more than one */
    uint64_t partition_hash;        /* of the last of them */
};

/* Fails unless there is a job to replay. The caller frees trace->jobs.items in either case. */
int trace_read(const struct trace_request *request, struct trace *trace, struct errmsg *err);

#endif
