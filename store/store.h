/* The profile store: profiles in memory, kept in SQLite by a thread of their own.
 *
 * No call but store_close() and store_wait() waits for the disk. A missing, damaged, full or
 * newer file is reported through `log`, and scheduling goes on from memory. What `weft profiles`
 * changes in the file is taken up within about a second.
 */
#ifndef WEFT_STORE_STORE_H
#define WEFT_STORE_STORE_H

#include "common/util/error.h"
#include "model/profile/profile.h"

#define STORE_FILE_NAME "weft-profiles.db" /* in StateSaveLocation */

struct store;

/* `log` is called from the store's thread, with one sentence, once for each new trouble. */
struct store *store_open(const char *path, void (*log)(const char *message), struct errmsg *err);

/* Writes what is left, and ends the thread. */
void store_close(struct store *store);

/* Waits until the file has been read and all runs are written, but at most `timeout_s`. Returns
 * whether they are. */
bool store_wait(struct store *store, double timeout_s);

/* The profiles may be read between these two calls, which do not nest. */
const struct profiles *store_lock(struct store *store);
void store_unlock(struct store *store);

/* Learns from a run at once, and queues it for the file. Call it without the lock. */
void store_learn(struct store *store, const struct profile_key *key, const struct run *run);

#endif
