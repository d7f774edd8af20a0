/* Runs another program, without a shell, and collects what it prints. */
#ifndef WEFT_NODE_PROC_CHILD_H
#define WEFT_NODE_PROC_CHILD_H

#include "common/util/error.h"

#define PROGRAM_MAX_BYTES ((size_t)16 << 20)

/* argv[0] is looked for on PATH. Returns its standard output, which the caller frees. Returns NULL
 * if it cannot be started, fails, or prints too much; the error then ends with the first line of
 * its standard error. */
char *program_output(const char *const argv[], struct errmsg *err);

#endif
