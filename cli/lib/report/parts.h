/* Reads a report together with the parts that an unfinished job's nodes have written. */
#ifndef WEFT_CLI_LIB_REPORT_PARTS_H
#define WEFT_CLI_LIB_REPORT_PARTS_H

#include <stddef.h>

#include "common/util/error.h"

/* `*text` is the report at `path`, from malloc(). If it says that it has parts, replaces it with
 * one report that has their ranks too. Returns -1 if out of memory. */
int report_text_add_parts(char **text, size_t *length, const char *path, struct errmsg *err);

#endif
