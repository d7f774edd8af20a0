#include "node/proc/codemap.h"

#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define MAX_LINES 65536

/* Prefixes of the file names of libraries in which a thread spins while it waits: MPI and its
 * networks, and then OpenMP and GPU runtimes. */
static const char *const mpi_names[] = {
    "libmpi",  "libopen_mpi", "libopen-pal",    "libopen-rte", "mca_",     "libmca_",
    "hmca_",   "libpmi",      "libevent",       "libucp",      "libucs",   "libuct",
    "libucm",  "libucc",      "libhcoll",       "libfabric",   "libpsm",   "libibverbs",
    "libmlx",  "libefa",      "libcxi",         "libweft",     "libgomp",  "libomp.",
    "libomp-", "libiomp5",    "libnvomp",       "libcraymp",   "libcuda.", "libcudart",
    "libnccl", "librccl",     "libhsa-runtime", "libamdhip",   "libze_",   NULL};
static const char *const shared_names[] = {"libc.",    "libc-",  "libpthread", "librt",
                                           "ld-linux", "[vdso]", NULL};

static bool begins_with_any(const char *name, const char *const prefixes[])
{
    for (; *prefixes; prefixes++)
        if (strncmp(name, *prefixes, strlen(*prefixes)) == 0)
            return true;
    return false;
}

static enum code_kind kind_of_mapping(const char *line)
{
    const char *slash = strrchr(line, '/');
    const char *name = slash ? slash + 1 : strchr(line, '[');
    if (name && (begins_with_any(name, mpi_names) || strstr(name, "-fi.so")))
        return CODE_MPI;
    return name && begins_with_any(name, shared_names) ? CODE_EITHER : CODE_APPLICATION;
}

void codemap_read(struct codemap *map, FILE *maps)
{
    char line[PATH_MAX + 128];
    map->count = 0;
    for (int lines = 0;
         lines < MAX_LINES && map->count < CODEMAP_MAX_RANGES && fgets(line, sizeof line, maps);
         lines++) {
        /* START-END rwxp ... PATH */
        char *cursor;
        struct code_range range = {.start = strtoull(line, &cursor, 16)};
        if (*cursor != '-')
            continue;
        range.end = strtoull(cursor + 1, &cursor, 16);
        if (strlen(cursor) < 5 || cursor[3] != 'x')
            continue;
        range.kind = kind_of_mapping(cursor);
        if (range.kind != CODE_APPLICATION)
            map->ranges[map->count++] = range;
    }
}

static int compare_with_range(const void *key, const void *element)
{
    uint64_t address = *(const uint64_t *)key;
    const struct code_range *range = element;
    return (address >= range->end) - (address < range->start);
}

enum code_kind codemap_find(const struct codemap *map, uint64_t address)
{
    const struct code_range *range =
        bsearch(&address, map->ranges, map->count, sizeof *map->ranges, compare_with_range);
    return range ? range->kind : CODE_APPLICATION;
}
