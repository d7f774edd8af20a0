/* Tables from sacctmgr, which runs as the caller. */
#ifndef WEFT_CLI_LIB_SACCTMGR_H
#define WEFT_CLI_LIB_SACCTMGR_H

#include "cli/lib/rows.h"

/* Runs `sacctmgr show WORD... format=FORMAT`. `words` has at most four, and ends with NULL. Only
 * the last field may hold a '|'. */
int sacctmgr_read(const char *const words[], const char *format, row_visitor *visit, void *context,
                  struct errmsg *err);

#endif
