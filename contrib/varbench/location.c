#include "contrib/varbench/location.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <hwloc.h>

#include "common/util/array.h"

enum {
    USUAL_LINE_BYTES = 64
};

struct group {
    int place, count;
};

/* This rank's index among the node's ranks that pass the same key, and their number. */
static struct group group_of(MPI_Comm node, int key)
{
    struct group group;
    MPI_Comm alike;
    MPI_Comm_split(node, MAX(key, 0), 0, &alike);
    MPI_Comm_rank(alike, &group.place);
    MPI_Comm_size(alike, &group.count);
    MPI_Comm_free(&alike);
    return group;
}

static hwloc_obj_t core_of(hwloc_topology_t topology, hwloc_obj_t pu)
{
    hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_CORE, pu);
    return core ? core : pu;
}

/* The first thread of every core comes before the second of any. */
static hwloc_obj_t choose_cpu(hwloc_topology_t topology, hwloc_const_cpuset_t given, int place)
{
    int count = hwloc_get_nbobjs_inside_cpuset_by_type(topology, given, HWLOC_OBJ_PU);
    place %= MAX(count, 1);
    for (int wanted = 0; wanted < count; wanted++) {
        hwloc_obj_t pu = NULL, core = NULL;
        int thread = 0;
        while ((pu = hwloc_get_next_obj_inside_cpuset_by_type(topology, given, HWLOC_OBJ_PU, pu))) {
            thread = core_of(topology, pu) == core ? thread + 1 : 0;
            core = core_of(topology, pu);
            if (thread == wanted && place-- == 0)
                return pu;
        }
    }
    return NULL;
}

static hwloc_obj_t last_cache_of(hwloc_obj_t object)
{
    hwloc_obj_t last = NULL;
    for (; object; object = object->parent)
        if (hwloc_obj_type_is_dcache(object->type) && object->attr->cache.size > 0)
            last = object;
    return last;
}

static void name_host(struct location *location)
{
    const char *slurm_name = getenv("SLURMD_NODENAME");
    /* mpirun copies the first node's variables to the other nodes, so trust the name only under
     * srun. */
    if (slurm_name && getenv("SLURM_STEP_ID") && !getenv("OMPI_COMM_WORLD_SIZE") &&
        !getenv("MPI_LOCALNRANKS"))
        snprintf(location->host, sizeof location->host, "%s", slurm_name);
    else
        gethostname(location->host, sizeof location->host - 1);
}

int location_pin(struct location *location, MPI_Comm node, struct errmsg *err)
{
    *location = (struct location){.line_bytes = USUAL_LINE_BYTES};
    name_host(location);
    hwloc_topology_t topology = NULL;
    hwloc_cpuset_t given = hwloc_bitmap_alloc();
    bool known = given && hwloc_topology_init(&topology) == 0 &&
                 hwloc_topology_load(topology) == 0 &&
                 hwloc_get_cpubind(topology, given, HWLOC_CPUBIND_THREAD) == 0;
    int place = group_of(node, known ? hwloc_bitmap_first(given) : 0).place;
    hwloc_obj_t pu = known ? choose_cpu(topology, given, place) : NULL;
    int status = 0;
    if (!pu || hwloc_set_cpubind(topology, pu->cpuset, HWLOC_CPUBIND_THREAD) < 0)
        status = error_set(err, "cannot pin a rank on %s: %s", location->host, strerror(errno));

    hwloc_obj_t cache = last_cache_of(pu);
    location->cpu = pu ? (int)pu->os_index : 0;
    location->shares_cpu = group_of(node, location->cpu).count > 1;
    location->cache_ranks = group_of(node, cache ? hwloc_bitmap_first(cache->cpuset) : 0).count;
    if (cache) {
        location->cache_bytes = cache->attr->cache.size;
        location->line_bytes = MAX(cache->attr->cache.linesize, USUAL_LINE_BYTES);
    }
    if (topology)
        hwloc_topology_destroy(topology);
    hwloc_bitmap_free(given);
    return status;
}
