/* The start of a report's first line. It has a fixed length, so it can be changed in place. */
#ifndef WEFT_COMMON_REPORT_STATUS_H
#define WEFT_COMMON_REPORT_STATUS_H

#include <stdbool.h>
#include <stdint.h>

#define REPORT_STATUS_BYTES 104
#define REPORT_TAIL "]}\n"

struct report_status {
    bool complete;
    int finished;
    uint64_t run;
    int64_t started;
};

/* `text` holds REPORT_STATUS_BYTES and a NUL. */
void report_status_format(const struct report_status *status, char *text);
bool report_status_parse(const char *text, struct report_status *status);

/* Ranks that cannot communicate may derive the same `run` as an earlier job, so this also compares
 * their starts. */
bool report_status_same_run(const struct report_status *a, const struct report_status *b);

#endif
