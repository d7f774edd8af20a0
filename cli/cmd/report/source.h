/* Where in the source a call site is, from the debug information of the file that made the call. */
#ifndef WEFT_CLI_CMD_REPORT_SOURCE_H
#define WEFT_CLI_CMD_REPORT_SOURCE_H

#include "cli/lib/report/report.h"

/* A text is empty, and `line` is 0, where it is not known. */
struct source {
    char function[256]; /* demangled, without its parameters */
    char file[512];
    int line;
    bool module_changed; /* since the run, so the recorded offsets do not apply */
};

/* `module` and `symbol` may be NULL. `started` is when the run began, in seconds since 1970, or
 * NAN. */
struct source source_find(const char *module, double offset, const char *symbol, double started);

#endif
