/* The site table on disk. */
#ifndef WEFT_SELECTOR_LUA_TABLE_FILE_H
#define WEFT_SELECTOR_LUA_TABLE_FILE_H

#include "model/submit/site_table.h"

/* Reads the file again only if it has changed. The table lasts until the next call. Slurm runs one
 * Lua function at a time, so there is no lock. */
const struct site_table *table_file_load(const char *path, struct errmsg *err);

#endif
