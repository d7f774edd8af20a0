#include "pmpi/bootstrap/handshake.h"

#include <stdlib.h>

#include "common/util/array.h"
#include "common/util/hash.h"
#include "config.h"
#include "pmpi/bootstrap/pmix_handshake.h"
#include "pmpi/bootstrap/socket_handshake.h"
#include "pmpi/core/comm.h"
#include "pmpi/core/environment.h"
#include "pmpi/core/notes.h"

#define NEIGHBOUR_LIMIT 2048

static bool published;

void handshake_publish(void)
{
    uint64_t fingerprint = hash_mix(hash_string(PACKAGE_VERSION) + world.modes);
    pmix_handshake_publish(fingerprint);
    socket_handshake_publish(fingerprint);
    published = true;
}

static bool all_have_published(bool (*has_published)(int rank), int first, int stride)
{
    for (long rank = first; rank < world.size; rank += stride)
        if (!has_published((int)rank))
            return false;
    return true;
}

/* Only for ranks that are all known to call it. */
static bool is_true_on_all(bool truth, const int *ranks, int count)
{
    handle everyone = 0, group = 0, comm = 0;
    double all = truth;
    mpi.Comm_group(mpi.comm_world, &everyone);
    mpi.Group_incl(everyone, count, ranks, &group);
    mpi.Comm_create_group(mpi.comm_world, group, 0, &comm);
    mpi.Allreduce((void *)mpi.in_place, &all, 1, mpi.type_double, mpi.ops[WORLD_MIN], comm);
    mpi.Comm_free(&comm);
    mpi.Group_free(&group);
    mpi.Group_free(&everyone);
    return all > 0;
}

/* Looking up every rank of a large job is slow. So ranks first check their own node, and if all of
 * its ranks run Weft, they divide the other look-ups among themselves. */
static bool all_have_published_in_pmix(void)
{
    int neighbours[NEIGHBOUR_LIMIT], place = 0;
    int count =
        world.local_size < world.size ? pmix_handshake_neighbours(neighbours, NEIGHBOUR_LIMIT) : 0;
    if (count <= 1)
        return all_have_published(pmix_handshake_has, 0, 1);
    for (int i = 0; i < count; i++) {
        if (!pmix_handshake_has(neighbours[i]))
            return false;
        place += neighbours[i] < world.rank;
    }
    return is_true_on_all(all_have_published(pmix_handshake_has, place, count), neighbours, count);
}

static bool is_lowest_in_pmix(void)
{
    for (int rank = 0; rank < world.rank; rank++)
        if (pmix_handshake_has(rank))
            return false;
    return true;
}

/* Only Hydra sets this variable. */
static bool is_on_one_node(void)
{
    return variable_number("MPI_LOCALNRANKS", INT_MAX) == world.size;
}

/* A run id that ranks can derive without communicating. */
static uint64_t launch_id(void)
{
    static const char *const variables[] = {"SLURM_JOB_ID", "SLURM_STEP_ID", "PMIX_NAMESPACE"};
    uint64_t id = hash_mix((uint64_t)world.size);
    for (size_t i = 0; i < ARRAY_LENGTH(variables); i++) {
        const char *text = getenv(variables[i]);
        id = hash_mix(id + hash_string(text ? text : ""));
    }
    return is_on_one_node() ? hash_mix(id + socket_handshake_launch_id()) : id;
}

static void check_ranks(void)
{
    bool by_pmix = world.size > 1 && pmix_handshake_open();
    if (world.size == 1 ||
        (by_pmix ? all_have_published_in_pmix() : all_have_published(socket_handshake_has, 0, 1))) {
        if (!by_pmix) {
            world.local_rank = world.rank;
            world.local_size = world.size;
        }
        private_comm_open();
        if (world.agreed)
            world.agreement = world.size == 1 ? "alone" : by_pmix ? "pmix" : "node";
    } else if (by_pmix || is_on_one_node()) {
        if (by_pmix)
            world.is_leader = is_lowest_in_pmix();
        notes_add("some ranks do not run Weft, or not with the same settings, so the ranks did "
                  "not compare their times and all slack is estimated");
    } else {
        notes_add("without PMIx, Weft cannot tell whether the ranks on other nodes run it, so the "
                  "ranks did not compare their times and all slack is estimated; launch with "
                  "srun --mpi=pmix");
    }
}

void handshake_finish(void)
{
    world.id = launch_id();
    world.is_leader = world.rank == 0;
    if (published)
        check_ranks();
    else
        notes_add("the program began with an MPI session, so the ranks did not compare their "
                  "times and all slack is estimated");
    /* After this barrier every rank has finished its look-ups. Without agreement there is no
     * barrier, but then some name is missing anyway. */
    double arrived = 1;
    world_allreduce(&arrived, 1, WORLD_SUM);
    socket_handshake_close();
}
