#include "agent/migration.h"

#include <numa.h>
#include <numaif.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/util/array.h"

#define PAGES_AT_ONCE 4096

static FILE *open_process_file(const struct process *process, const char *name)
{
    int fd = process_open(process, name);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    if (fd >= 0 && !file)
        close(fd);
    return file;
}

static int64_t movable_bytes(const struct numa_mapping *mapping)
{
    return mapping->is_anonymous && !mapping->is_bound ? (int64_t)mapping->bytes_in_set : 0;
}

int64_t migration_count(const struct process_list *list, const bool *from)
{
    int64_t bytes = 0;
    for (size_t i = 0; i < list->count; i++) {
        FILE *numa_maps = open_process_file(&list->processes[i], "numa_maps");
        for (struct numa_mapping mapping; numa_maps && numa_maps_next(numa_maps, from, &mapping);)
            bytes += movable_bytes(&mapping);
        if (numa_maps)
            fclose(numa_maps);
    }
    return bytes;
}

/* Both files list the mappings in order. Returns `start` if the mapping has gone. */
static uintptr_t find_end(FILE *maps, uintptr_t start)
{
    char *line = NULL, *dash;
    size_t size = 0;
    uintptr_t found = 0, end = start;
    while (found < start && getline(&line, &size, maps) > 0)
        if ((found = strtoull(line, &dash, 16)) == start)
            end = strtoull(dash + 1, NULL, 16);
    free(line);
    return end;
}

struct move {
    pid_t pid;
    const bool *from;
    int to;
};

/* It starts at the end, since programs tend to set up first what they use most. */
static int64_t move_range(struct move move, uintptr_t start, uintptr_t end, int64_t most_bytes)
{
    const int64_t page_bytes = numa_pagesize();
    void *pages[PAGES_AT_ONCE];
    int nodes[PAGES_AT_ONCE], status[PAGES_AT_ONCE];
    int64_t moved = 0;
    while (end > start && moved < most_bytes) {
        size_t count = 0, chosen = 0;
        while (count < PAGES_AT_ONCE && end > start)
            pages[count++] = (void *)(end -= (uintptr_t)page_bytes);
        if (numa_move_pages(move.pid, count, pages, NULL, status, 0) < 0)
            break;
        for (size_t i = 0; i < count && moved + (int64_t)chosen * page_bytes < most_bytes; i++) {
            if (status[i] < 0 || status[i] >= NUMA_MAPS_MAX_NODES || !move.from[status[i]])
                continue;
            pages[chosen] = pages[i];
            nodes[chosen++] = move.to;
        }
        /* A page that is shared, pinned or busy stays where it is. */
        if (chosen > 0 &&
            (numa_move_pages(move.pid, chosen, pages, nodes, status, MPOL_MF_MOVE) < 0 ||
             numa_move_pages(move.pid, chosen, pages, NULL, status, 0) < 0))
            break;
        for (size_t i = 0; i < chosen; i++)
            moved += status[i] == move.to ? page_bytes : 0;
    }
    return moved;
}

int64_t migration_move(const struct process_list *list, const bool *from, int to,
                       int64_t most_bytes)
{
    int64_t moved = 0;
    for (size_t i = 0; i < list->count && moved < most_bytes; i++) {
        FILE *numa_maps = open_process_file(&list->processes[i], "numa_maps");
        FILE *maps = open_process_file(&list->processes[i], "maps");
        for (struct numa_mapping mapping;
             numa_maps && maps && moved < most_bytes && numa_maps_next(numa_maps, from, &mapping);)
            if (movable_bytes(&mapping) > 0)
                moved += move_range((struct move){list->processes[i].pid, from, to}, mapping.start,
                                    find_end(maps, mapping.start),
                                    MIN(most_bytes - moved, movable_bytes(&mapping)));
        if (numa_maps)
            fclose(numa_maps);
        if (maps)
            fclose(maps);
    }
    return moved;
}

void migration_add_room(int node, int64_t *size, int64_t *room)
{
    long long free_bytes = 0, total_bytes = numa_node_size64(node, &free_bytes);
    *size += MAX(total_bytes, 0);
    *room += MAX(free_bytes, 0);
}
