/* What the steps of one job on this node share about its AdminComment. It is in
 * STATE_DIR/jobs/JOB, from the job's first step with a Weft option until its epilog. */
#ifndef WEFT_SPANK_CORE_JOB_FILE_H
#define WEFT_SPANK_CORE_JOB_FILE_H

#include <stdbool.h>
#include <stdint.h>

#include "common/comment/job_state.h"
#include "common/comment/sharing_usage.h"
#include "common/comment/summary.h"

#define POST_BYTES (SUMMARY_MAX_BYTES + SHARING_USAGE_MAX_BYTES)

/* A stored format. A file of another format reads as all zero. */
struct job_file {
    uint64_t format;
    int64_t post_due_ns;             /* on CLOCK_MONOTONIC */
    char summary[SUMMARY_MAX_BYTES]; /* merged from the steps' */
    char posted[POST_BYTES];         /* the words that the controller has accepted */
    char state[JOB_STATE_MAX_BYTES]; /* as the controller has granted it; empty until it is read */
};

/* As root. Returns a descriptor for the use of one thread, or -1. Unless it `creates` the file, it
 * also fails if there is none. */
int job_file_open(uint32_t job_id, bool creates, struct errmsg *err);

/* Reads the file, and keeps the job's other steps out until job_file_end() has written it. No call
 * to the controller may come between them. */
void job_file_begin(int fd, struct job_file *file);
void job_file_end(int fd, const struct job_file *file);

void job_file_remove(uint32_t job_id);

#endif
