/* Writes one file from start to end, without locks. A regular file is replaced in one step through
 * a temporary one, so that readers and failures never see half of it. For one file, and one thread,
 * at a time. */
#ifndef WEFT_PMPI_REPORT_FILE_H
#define WEFT_PMPI_REPORT_FILE_H

#include <stddef.h>

#include "common/report/status.h"
#include "common/util/json_writer.h"

/* report_file_close() returns the first failure of any of these. */
void report_file_open(const char *path);
void report_file_put(const char *text, size_t length);
void report_file_fail(int cause);

/* Also clears the record. */
void report_file_put_record(struct json_writer *record);

/* Changes the status at the start of a regular file. */
void report_file_set_status(const struct report_status *status);

/* Returns 0, or -1 and sets errno. */
int report_file_close(void);

#endif
