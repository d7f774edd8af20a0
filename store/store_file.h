/* The profile store's SQLite file. The controller's store thread and `weft profiles` both use these
 * functions, possibly at the same time. Every call may wait for the disk. */
#ifndef WEFT_STORE_STORE_FILE_H
#define WEFT_STORE_STORE_FILE_H

#include "common/util/error.h"
#include "model/profile/profile.h"

#define STORE_COPY_SUFFIX ".copy"

struct store_file;

/* Does not open the file. Returns NULL if out of memory. */
struct store_file *store_file_create(const char *path);
void store_file_destroy(struct store_file *file);

/* Opens the file unless it is open. If `writing`, creates a missing file, which then belongs to the
 * owner of its directory. */
int store_file_connect(struct store_file *file, bool writing, struct errmsg *err);
void store_file_disconnect(struct store_file *file);

/* Whether the last failure was caused by the file's contents, so that retrying will not help. */
bool store_file_is_damaged(const struct store_file *file);

/* Returns 1 if another connection has changed the file since the last load, 0 if not, or -1. */
int store_file_has_changed(struct store_file *file, struct errmsg *err);

/* Adds the file's contents to `profiles`, and refits them. After a failure, `profiles` holds as
 * much as could be read. */
int store_file_load(struct store_file *file, struct profiles *profiles, struct errmsg *err);

/* Changes go between these two. store_file_end() commits them all if `status` is 0, and otherwise
 * none; it returns 0 if it committed. */
int store_file_begin(struct store_file *file, struct errmsg *err);
int store_file_end(struct store_file *file, int status, struct errmsg *err);

int store_file_add_run(struct store_file *file, const struct profile_key *key,
                       const struct run *run, struct errmsg *err);
int store_file_set_override(struct store_file *file, const struct profile_key *key,
                            const struct override *override, struct errmsg *err);
int store_file_forget(struct store_file *file, profile_id id, struct errmsg *err);

/* Atomically replaces the backup copy, whose name ends in STORE_COPY_SUFFIX. */
int store_file_copy(struct store_file *file, struct errmsg *err);

#endif
