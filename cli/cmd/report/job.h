/* Finds a report by the id of its Slurm job. */
#ifndef WEFT_CLI_CMD_REPORT_JOB_H
#define WEFT_CLI_CMD_REPORT_JOB_H

#include <limits.h>

#include "cli/lib/report/report.h"

struct job_report {
    struct report *report; /* the caller destroys it */
    char path[PATH_MAX];
    char state[32]; /* the job's, if the report is incomplete and Slurm knows it; else empty */
};

/* Whether the text is JOBID or ARRAY_TASK, with or without .STEP. */
bool is_job_id(const char *text);

/* Of several reports, takes the latest if that is unfinished, and otherwise the one with the most
 * rank-seconds. It then says so on standard error. */
int job_report_find(const char *id, struct job_report *found, struct errmsg *err);

#endif
