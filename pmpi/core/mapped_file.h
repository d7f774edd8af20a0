/* Finds the file that is mapped at an address by asking the kernel. realpath() would have every
 * rank look up each directory of the path on the shared file system. */
#ifndef WEFT_PMPI_CORE_MAPPED_FILE_H
#define WEFT_PMPI_CORE_MAPPED_FILE_H

#include <limits.h>
#include <stdbool.h>

#include "pmpi/core/symbols.h"

/* The object's absolute path, without links. Returns false if it is unknown, or if the file had
 * been deleted when it was first asked for. For one thread at a time. */
bool mapped_file_path(const struct loaded_object *object, char path[PATH_MAX]);

#endif
