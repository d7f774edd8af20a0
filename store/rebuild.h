/* Whole sets of profiles, for rebuilding a file that is lost or damaged. */
#ifndef WEFT_STORE_REBUILD_H
#define WEFT_STORE_REBUILD_H

#include "store/store_file.h"

/* Returns whatever can be read of the file `path` + `suffix`, or NULL if out of memory. */
struct profiles *rebuild_salvage(const char *path, const char *suffix, bool *complete);

/* Copies the overrides and runs, and fits nothing. Returns NULL if out of memory. */
struct profiles *rebuild_copy(const struct profiles *profiles);

/* Call this between store_file_begin() and store_file_end(). */
int rebuild_write(struct store_file *file, const struct profiles *profiles, struct errmsg *err);

#endif
