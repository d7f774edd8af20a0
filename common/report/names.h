/* The names by which a report is written and found. */
#ifndef WEFT_COMMON_REPORT_NAMES_H
#define WEFT_COMMON_REPORT_NAMES_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#define REPORT_EXTENSION ".json"

/* Stands for the step of a run that mpirun started from the job's script. */
#define REPORT_SCRIPT_STEP "batch"

/* "a.json" with the run's id, as "a-0123abcd.json". Returns false if that is too long. */
bool report_name_with_run(const char *name, uint64_t run, char result[PATH_MAX]);

/* The user's directory of links to reports. A link in it is named CLUSTER/JOB.STEP-RUN, with RUN as
 * in the function above. Returns false if the user has no home directory. */
bool report_links_directory(char path[PATH_MAX]);

#endif
