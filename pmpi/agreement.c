#include "pmpi/agreement.h"

#include <stdlib.h>

#include "common/parse.h"
#include "config.h"
#include "pmpi/hash.h"
#include "pmpi/own.h"

static bool offered;
static const char *name = "none";

void agreement_offer(void)
{
    uint64_t settings = hash_number(hash_text(0, PACKAGE_VERSION), world.modes);
    pmix_roll_sign(settings);
    node_roll_sign(settings);
    offered = true;
}

/* The lowest rank that has not signed, or the world's size. */
static int first_absent(bool (*has_signed)(int rank))
{
    int rank = 0;
    while (rank < world.size && has_signed(rank))
        rank++;
    return rank;
}

static bool is_first_present(bool (*has_signed)(int rank))
{
    for (int rank = 0; rank < world.rank; rank++)
        if (has_signed(rank))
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
    bool (*has_signed)(int) = by_pmix ? pmix_roll_has : node_roll_has;
    int absent = world.size > 1 ? first_absent(has_signed) : world.size;
    if (absent == world.size) {
        if (!by_pmix) {
            world.local_rank = world.rank;
            world.local_size = world.size;
        }
        own_open();
        if (world.agreed)
            name = world.size == 1 ? "alone" : by_pmix ? "pmix" : "node";
    } else if (by_pmix || is_on_one_node()) {
        if (by_pmix)
            world.speaker = is_first_present(has_signed);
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
