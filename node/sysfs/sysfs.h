/* Small files in sysfs, /proc and the like. Each path is a printf format. Needs only libc.
 * Each function returns -1 and sets errno on failure. */
#ifndef WEFT_NODE_SYSFS_SYSFS_H
#define WEFT_NODE_SYSFS_SYSFS_H

#include <stddef.h>
#include <stdint.h>

#define SYSFS_PATH(index) __attribute__((format(printf, index, (index) + 1)))

/* A descriptor that exec closes. */
int sysfs_open(int flags, const char *path, ...) SYSFS_PATH(2);

/* The text, without trailing whitespace. */
int sysfs_text(char *text, size_t size, const char *path, ...) SYSFS_PATH(3);
int sysfs_number(uint64_t *number, const char *path, ...) SYSFS_PATH(2);

/* For a file that is kept open. */
int sysfs_read_number(int fd, uint64_t *number);
int sysfs_write_number(int fd, uint64_t number);

#endif
