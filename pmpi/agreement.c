#include "pmpi/agreement.h"

#include <stdlib.h>

#include "common/util/parse.h"
#include "config.h"
#include "pmpi/hash.h"
#include "pmpi/own.h"

#define NEIGHBOUR_LIMIT 2048

static bool offered;
static const char *name = "none";

void agreement_offer(void)
{
    uint64_t settings = hash_number(hash_text(0, PACKAGE_VERSION), world.modes);
    pmix_roll_sign(settings);
    node_roll_sign(settings);
    offered = true;
}

static bool all_have_signed(bool (*has_signed)(int rank), int first, int stride)
{
    for (long rank = first; rank < world.size; rank += stride)
        if (!has_signed((int)rank))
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

/* A large roll takes long to read, so ranks that have found their whole node on it share the rest
 * of the work. */
static bool pmix_roll_is_complete(void)
{
    int neighbours[NEIGHBOUR_LIMIT], place = 0;
    int count =
        world.local_size < world.size ? pmix_roll_neighbours(neighbours, NEIGHBOUR_LIMIT) : 0;
    if (count <= 1)
        return all_have_signed(pmix_roll_has, 0, 1);
    for (int i = 0; i < count; i++) {
        if (!pmix_roll_has(neighbours[i]))
            return false;
        place += neighbours[i] < world.rank;
    }
    return is_true_on_all(all_have_signed(pmix_roll_has, place, count), neighbours, count);
}

static bool is_first_on_pmix_roll(void)
{
    for (int rank = 0; rank < world.rank; rank++)
        if (pmix_roll_has(rank))
            return false;
    return true;
}

/* As far as Hydra says. */
static bool is_on_one_node(void)
{
    const char *text = getenv("MPI_LOCALNRANKS");
    long ranks;
    return text && parse_long(text, world.size, world.size, &ranks, NULL) == 0;
}

/* What ranks that cannot talk have in common. */
static uint64_t launch_id(void)
{
    uint64_t id = hash_number(0, (uint64_t)world.size);
    id = hash_text(id, getenv("SLURM_JOB_ID"));
    id = hash_text(id, getenv("SLURM_STEP_ID"));
    id = hash_text(id, getenv("PMIX_NAMESPACE"));
    return is_on_one_node() ? hash_number(id, node_roll_launch()) : id;
}

static void call_the_roll(void)
{
    bool by_pmix = world.size > 1 && pmix_roll_open();
    if (world.size == 1 ||
        (by_pmix ? pmix_roll_is_complete() : all_have_signed(node_roll_has, 0, 1))) {
        if (!by_pmix) {
            world.local_rank = world.rank;
            world.local_size = world.size;
        }
        own_open();
        if (world.agreed)
            name = world.size == 1 ? "alone" : by_pmix ? "pmix" : "node";
    } else if (by_pmix || is_on_one_node()) {
        if (by_pmix)
            world.speaker = is_first_on_pmix_roll();
        world_note("some ranks do not run Weft, or not with the same settings, so the ranks did "
                   "not compare their times and all slack is estimated");
    } else {
        world_note("without PMIx, Weft cannot tell whether the ranks on other nodes run it, so the "
                   "ranks did not compare their times and all slack is estimated; launch with "
                   "srun --mpi=pmix");
    }
}

void agreement_reach(void)
{
    world.id = launch_id();
    world.speaker = world.rank == 0;
    if (offered)
        call_the_roll();
    else
        world_note("the program began with an MPI session, so the ranks did not compare their "
                   "times and all slack is estimated");
    /* Either all have read the roll by now, or it lacks a name anyway. */
    double arrived = 1;
    world_allreduce(&arrived, 1, WORLD_SUM);
    node_roll_close();
}

const char *agreement_name(void)
{
    return name;
}
