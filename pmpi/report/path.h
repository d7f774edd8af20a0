/* Where the report goes. */
#ifndef WEFT_PMPI_REPORT_PATH_H
#define WEFT_PMPI_REPORT_PATH_H

#include <stdbool.h>

/* Collective. Sets `world.report_path` from WEFT_REPORT; to rank 0's, if `world.agreed`. */
void report_path_choose(void);

/* Whether the path names a standard stream, such as /dev/stdout. */
bool report_path_is_standard(void);

/* Warns that the report cannot be written, for the reason in errno. */
void report_path_warn(void);

#endif
