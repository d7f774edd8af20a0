/* The lines of the site table that come from sacct. */
#ifndef WEFT_CLI_CMD_SITE_TABLE_CLASSES_H
#define WEFT_CLI_CMD_SITE_TABLE_CLASSES_H

#include <stdio.h>

#include "common/util/error.h"

/* Prints the class of each application whose jobs left summaries in the last `days`. Returns how
 * many there are, or -1. */
long classes_print(FILE *out, long days, struct errmsg *err);

#endif
