/* Writes to a file without raising a signal in the application. */
#ifndef WEFT_PMPI_CORE_OUTPUT_H
#define WEFT_PMPI_CORE_OUTPUT_H

#include <stddef.h>
#include <sys/types.h>

#define OUTPUT_HERE ((off_t)-1)

/* Writes all the bytes at `offset`, or at the file's position for OUTPUT_HERE. Returns 0, or -1 and
 * sets errno. A closed pipe or a limit on file size raises no signal. */
int output_write(int fd, const void *data, size_t bytes, off_t offset);

/* Creates the directories above an absolute path, for their owner alone. The path is changed
 * meanwhile. */
void output_make_parents(char *path);

#endif
