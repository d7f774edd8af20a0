#include "contrib/varbench/arena.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/statvfs.h>

#include "common/util/array.h"
#include "contrib/varbench/memory_limit.h"

struct size_text size_text(double bytes)
{
    const char *unit = "KMGTPE";
    while ((bytes /= 1024) >= 1024 && unit[1])
        unit++;
    struct size_text size;
    snprintf(size.text, sizeof size.text, "%.1f %ciB", bytes, *unit);
    return size;
}

/* Each sharer owns one byte of a line, so a large node needs several arrays. */
static int arrays_on_node(const struct workspace *space, int ranks)
{
    return (ranks - 1) / (int)space->line_bytes + 1;
}

static int check_memory(const struct workspace *space, const struct kernel *kernel, MPI_Comm node,
                        const char *host, struct errmsg *err)
{
    int ranks;
    MPI_Comm_size(node, &ranks);
    int arrays = kernel->shares_memory ? arrays_on_node(space, ranks) : ranks;
    struct memory_limit available = memory_limit_find("", arrays);
    struct statvfs shm;
    if (kernel->shares_memory && statvfs("/dev/shm", &shm) == 0 &&
        (double)shm.f_bavail * (double)shm.f_frsize < available.bytes)
        available = (struct memory_limit){(double)shm.f_bavail * (double)shm.f_frsize, "/dev/shm"};
    double needed = arrays * (double)space->bytes;
    if (needed <= available.bytes)
        return 0;
    return error_set(err, "%s needs %s on %s, but %s allows only %s; give a smaller --size",
                     kernel->name, size_text(needed).text, host, available.source,
                     size_text(available.bytes).text);
}

int arena_plan(struct arena *arena, const struct options *options, const struct location *location,
               MPI_Comm node, struct errmsg *err)
{
    const struct kernel *kernel = options->kernel;
    double share =
        (double)location->cache_bytes / (kernel->shares_memory ? 1 : location->cache_ranks);
    unsigned long bytes = options->bytes        ? options->bytes
                          : kernel->caches == 0 ? KERNEL_MIN_BYTES
                                                : (unsigned long)(kernel->caches * share);
    /* Times can be compared only if every rank has the same work. */
    MPI_Allreduce(MPI_IN_PLACE, &bytes, 1, MPI_UNSIGNED_LONG, MPI_MAX, MPI_COMM_WORLD);
    *arena = (struct arena){
        .space = {.bytes = MAX(bytes, KERNEL_MIN_BYTES), .line_bytes = location->line_bytes},
        .window = MPI_WIN_NULL};
    if (bytes == 0)
        return error_set(err, "hwloc does not know the size of the caches; give --size");
    return check_memory(&arena->space, kernel, node, location->host, err);
}

static void allocate_shared(struct arena *arena, MPI_Comm node)
{
    struct workspace *space = &arena->space;
    int ranks, rank, peer, unit;
    MPI_Comm_size(node, &ranks);
    MPI_Comm_rank(node, &rank);
    /* Assign ranks round-robin, so that every array is shared across packages. */
    MPI_Comm sharers;
    MPI_Comm_split(node, rank % arrays_on_node(space, ranks), 0, &sharers);
    MPI_Comm_rank(sharers, &peer);

    char *start;
    MPI_Aint bytes = peer == 0 ? (MPI_Aint)(space->bytes + space->line_bytes) : 0;
    MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, sharers, &start, &arena->window);
    MPI_Win_shared_query(arena->window, 0, &bytes, &unit, &start);
    space->memory = start + -(uintptr_t)start % space->line_bytes;
    space->peer = (size_t)peer;
    if (peer == 0)
        memset(space->memory, 0, space->bytes);
    MPI_Win_fence(0, arena->window);
    MPI_Comm_free(&sharers);
}

int arena_allocate(struct arena *arena, const struct kernel *kernel, MPI_Comm node,
                   struct errmsg *err)
{
    struct workspace *space = &arena->space;
    if (kernel->shares_memory) {
        allocate_shared(arena, node);
        return 0;
    }
    void *memory = mmap(NULL, space->bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (memory == MAP_FAILED)
        return error_set(err, "cannot allocate %s: %s", size_text((double)space->bytes).text,
                         strerror(errno));
    space->memory = memory;
    return 0;
}

void arena_free(struct arena *arena)
{
    if (arena->window != MPI_WIN_NULL)
        MPI_Win_free(&arena->window);
    else if (arena->space.memory)
        munmap(arena->space.memory, arena->space.bytes);
}
