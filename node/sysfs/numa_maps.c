#include "node/sysfs/numa_maps.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define PAGE_SIZE_KEY " kernelpagesize_kB="

/* The kernel escapes the blanks and the equals signs in a file's name. */
bool numa_maps_next(FILE *maps, const bool *set, struct numa_mapping *mapping)
{
    char *line = NULL, *next;
    size_t size = 0;
    bool found = getline(&line, &size, maps) > 0;
    if (found) {
        const char *key = strstr(line, PAGE_SIZE_KEY);
        uint64_t page_bytes = key ? 1024 * strtoull(key + strlen(PAGE_SIZE_KEY), NULL, 10) : 0;
        *mapping = (struct numa_mapping){.start = strtoull(line, &next, 16),
                                         .is_anonymous = strstr(line, " anon=")};
        mapping->is_bound = strncmp(next, " bind", strlen(" bind")) == 0;
        while ((next = strstr(next, " N")) && isdigit(next[2])) {
            unsigned long node = strtoul(next + 2, &next, 10);
            uint64_t bytes = *next == '=' ? strtoull(next + 1, &next, 10) * page_bytes : 0;
            *(node < NUMA_MAPS_MAX_NODES && set[node] ? &mapping->bytes_in_set
                                                      : &mapping->other_bytes) += bytes;
        }
    }
    free(line);
    return found;
}
