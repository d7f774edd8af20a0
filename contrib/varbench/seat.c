#include "contrib/varbench/seat.h"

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

struct company {
    int place, count;
};

/* Among the node's ranks that give the same key. */
static struct company company_of(MPI_Comm node, int key)
{
    struct company company;
    MPI_Comm alike;
    MPI_Comm_split(node, MAX(key, 0), 0, &alike);
    MPI_Comm_rank(alike, &company.place);
    MPI_Comm_size(alike, &company.count);
    MPI_Comm_free(&alike);
    return company;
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

static void name_host(struct seat *seat)
{
    const char *slurm_name = getenv("SLURMD_NODENAME");
    /* mpirun copies the first node's variables to the others, so only srun's can be believed. */
    if (slurm_name && getenv("SLURM_STEP_ID") && !getenv("OMPI_COMM_WORLD_SIZE") &&
        !getenv("MPI_LOCALNRANKS"))
        snprintf(seat->host, sizeof seat->host, "%s", slurm_name);
    else
        gethostname(seat->host, sizeof seat->host - 1);
}

int seat_take(struct seat *seat, MPI_Comm node, struct errmsg *err)
{
    *seat = (struct seat){.line_bytes = USUAL_LINE_BYTES};
    name_host(seat);
    hwloc_topology_t topology = NULL;
    hwloc_cpuset_t given = hwloc_bitmap_alloc();
    bool known = given && hwloc_topology_init(&topology) == 0 &&
                 hwloc_topology_load(topology) == 0 &&
                 hwloc_get_cpubind(topology, given, HWLOC_CPUBIND_THREAD) == 0;
    int place = company_of(node, known ? hwloc_bitmap_first(given) : 0).place;
    hwloc_obj_t pu = known ? choose_cpu(topology, given, place) : NULL;
    int status = 0;
    if (!pu || hwloc_set_cpubind(topology, pu->cpuset, HWLOC_CPUBIND_THREAD) < 0)
        status = error_set(err, "cannot pin a rank on %s: %s", seat->host, strerror(errno));

    hwloc_obj_t cache = last_cache_of(pu);
    seat->cpu = pu ? (int)pu->os_index : 0;
    seat->crowded = company_of(node, seat->cpu).count > 1;
    seat->cache_ranks = company_of(node, cache ? hwloc_bitmap_first(cache->cpuset) : 0).count;
    if (cache) {
        seat->cache_bytes = cache->attr->cache.size;
        seat->line_bytes = MAX(cache->attr->cache.linesize, USUAL_LINE_BYTES);
    }
    if (topology)
        hwloc_topology_destroy(topology);
    hwloc_bitmap_free(given);
    return status;
}
