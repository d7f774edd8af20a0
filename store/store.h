/* The profile store: profiles in memory, written to SQLite by a background thread.
 *
 * Only store_close() and store_wait() wait for the disk. If the file is missing, damaged, on a full
 * disk or of a newer version, that is reported through `log` and scheduling continues from memory.
 * Changes that `weft profiles` makes to the file are loaded within about a second.
 */
#ifndef WEFT_STORE_STORE_H
#define WEFT_STORE_STORE_H

#include "common/util/error.h"
#include "model/profile/profile.h"

#define STORE_FILE_NAME "weft-profiles.db" /* in StateSaveLocation */

struct store;

/* `log` is called from the store's thread, once for each new error. */
struct store *store_open(const char *path, void (*log)(const char *message), struct errmsg *err);

/* While `is_active` returns false, the store writes the runs that it still has and then leaves the
 * files alone, because another controller has them. It is called from the store's thread. */
void store_follow_only_while(struct store *store, bool (*is_active)(void));

/* Writes the queued runs, and joins the thread. */
void store_close(struct store *store);

/* Waits until the file has been read and all runs are written, but at most `timeout_s`. Returns
 * whether they are. */
bool store_wait(struct store *store, double timeout_s);

/* Sets the number of runs that the file lacks, and its last error, which is empty if it works. */
void store_get_health(struct store *store, long *unwritten_runs, struct errmsg *error);

/* The profiles may be read between these two calls, which do not nest. */
const struct profiles *store_lock(struct store *store);
void store_unlock(struct store *store);

/* Learns from a run, at once unless a lost file is being rebuilt, and queues it for the file. Call
 * it without the lock. */
void store_learn(struct store *store, const struct profile_key *key, const struct run *run);

#endif
