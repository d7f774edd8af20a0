/* The parts of a report: one file for each node, in a directory beside the report. Each is a report
 * of that node's ranks. doc/report-format.md describes them. */
#ifndef WEFT_COMMON_REPORT_PARTS_H
#define WEFT_COMMON_REPORT_PARTS_H

#include <limits.h>
#include <stddef.h>

#include "common/report/status.h"

struct report_parts {
    char directory[PATH_MAX + 8];
    struct report_status run;
};

#define REPORT_PART_PATH_BYTES (PATH_MAX + 80)

void report_parts_init(struct report_parts *parts, const char *report_path,
                       const struct report_status *run);

/* The part of the node that has `rank`. `ended_ranks` is 0 while any of its ranks still runs. */
void report_part_path(const struct report_parts *parts, int rank, int ended_ranks,
                      char path[REPORT_PART_PATH_BYTES]);

/* From the files' names alone. All zero if the directory cannot be read. */
struct parts_count {
    int running, ended;
    long ended_ranks;
};
struct parts_count report_parts_count(const struct report_parts *parts);

/* Removes this run's parts, or all files of other runs, and then the directory if it is empty. */
void report_parts_remove(const struct report_parts *parts);
void report_parts_remove_others(const struct report_parts *parts);

/* Joins the lines of several reports into the body of one, with each rank once. */
struct rank_lines {
    void (*put)(void *context, const char *text, size_t length);
    void *context;
    int size; /* ranks from this number on are dropped */
    unsigned char *seen;
    int count;
    int finished;
};

/* Fill in the first three members and zero the rest. Returns -1 if out of memory. */
int rank_lines_open(struct rank_lines *lines);
void rank_lines_close(struct rank_lines *lines);

/* Each skips a file that cannot be read or belongs to another run. Of two lines for one rank, the
 * first is kept. */
void rank_lines_add_parts(struct rank_lines *lines, const struct report_parts *parts);
void rank_lines_add_file(struct rank_lines *lines, const char *path,
                         const struct report_status *run);

#endif
