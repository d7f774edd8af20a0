#include "pmpi/core/node_shm.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>

#include "pmpi/core/comm.h"
#include "pmpi/core/shm.h"

void *node_shm_map(const char *name, size_t bytes)
{
    if (!world.agreed)
        return NULL;
    /* Several of MPI's nodes can be one machine. */
    char path[256];
    snprintf(path, sizeof path, "/weft-%s-%016" PRIx64 "-%d", name, world.id, world.first_on_node);
    void *memory = shm_map(path, bytes, NULL);
    double everywhere = memory != NULL;
    world_allreduce(&everywhere, 1, WORLD_MIN);
    shm_unlink(path);
    if (memory && !everywhere)
        munmap(memory, bytes);
    return everywhere ? memory : NULL;
}
