/* Maps POSIX shared memory. All memory that ranks share comes from here. */
#ifndef WEFT_PMPI_CORE_SHM_H
#define WEFT_PMPI_CORE_SHM_H

#include <stddef.h>

#include "common/util/error.h"

/* Maps the object `name`, which begins with a slash. The first process to ask creates it, filled
 * with zeroes. Fails if the object belongs to another user, or if other users may access it. The
 * caller removes the name with shm_unlink(), and the mapping with munmap(). */
void *shm_map(const char *name, size_t bytes, struct errmsg *err);

/* Its two steps, for memory that grows. Touching a page that a full file system cannot supply is a
 * SIGBUS, so only the first `bytes` that have been reserved may be touched. Each returns -1 and
 * sets errno on failure. */
int shm_open_private(const char *name);
int shm_reserve(int fd, size_t bytes);

#endif
