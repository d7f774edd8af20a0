#include "pmpi/bootstrap/handshake.h"

#include <stdlib.h>

#include "common/util/array.h"
#include "common/util/hash.h"
#include "config.h"
#include "pmpi/bootstrap/pmi_handshake.h"
#include "pmpi/bootstrap/pmix_handshake.h"
#include "pmpi/bootstrap/socket_handshake.h"
#include "pmpi/bootstrap/tree.h"
#include "pmpi/bootstrap/vouch.h"
#include "pmpi/core/comm.h"
#include "pmpi/core/environment.h"
#include "pmpi/core/notes.h"

/* Raise it with any change to the messages that ranks exchange. */
#define PROTOCOL 2
#define LEADER_SEARCH_RANKS 64

/* The launcher's key-value store. Either all ranks that run Weft can use it, or none can. */
struct store {
    const char *name;
    bool (*has)(int rank);
};

static const struct store pmi_store = {"pmi", pmi_handshake_has};
static const struct store pmix_store = {"pmix", pmix_handshake_has};

static uint64_t fingerprint;
static bool published;

void handshake_publish(void)
{
    fingerprint = hash_mix(hash_mix(hash_string(PACKAGE_VERSION) + PROTOCOL) + world.modes);
    socket_handshake_publish(fingerprint);
    pmix_handshake_publish(fingerprint);
    /* A rank that is missing from the store must not be found in any other way. */
    if (variable_number("PMI_SIZE", INT_MAX) > 1 && pmi_handshake_publish(fingerprint) < 0)
        socket_handshake_close();
    published = true;
}

void handshake_abandon(void)
{
    pmi_handshake_open();
    pmix_handshake_open();
    socket_handshake_close();
}

static const struct store *open_store(void)
{
    bool has_pmi = pmi_handshake_open(), has_pmix = pmix_handshake_open();
    return has_pmix ? &pmix_store : has_pmi ? &pmi_store : NULL;
}

/* A run id that ranks can derive without communicating. */
static uint64_t launch_id(void)
{
    /* mpirun starts its ranks in different steps. */
    const char *const variables[] = {"SLURM_JOB_ID", launcher_is_mpirun() ? "" : "SLURM_STEP_ID",
                                     "PMIX_NAMESPACE", "PALS_APID"};
    uint64_t id = hash_mix((uint64_t)world.size + hash_string(pmi_handshake_job()));
    for (size_t i = 0; i < ARRAY_LENGTH(variables); i++) {
        const char *text = getenv(variables[i]);
        id = hash_mix(id + hash_string(text ? text : ""));
    }
    /* Hydra sets no variable that names the launch. */
    if (variable_number("MPI_LOCALNRANKS", INT_MAX) == world.size)
        id = hash_mix(id + socket_handshake_launch_id());
    return id;
}

/* The search is bounded, so a job in which few ranks run Weft may have several leaders. */
static bool is_lowest_in(const struct store *store)
{
    for (int rank = world.rank - 1; rank >= MAX(0, world.rank - LEADER_SEARCH_RANKS); rank--)
        if (store->has(rank))
            return false;
    return true;
}

static void find_place_on_node(void)
{
    handle node = 0;
    double lowest = world.rank;
    world.local_rank = 0;
    world.local_size = 1;
    if (mpi.Comm_split_type(private_comm, mpi.split_shared, 0, mpi.info_null, &node) ==
        MPI_SUCCESS) {
        mpi.Comm_rank(node, &world.local_rank);
        mpi.Comm_size(node, &world.local_size);
        communicator_allreduce(node, &lowest, 1, WORLD_MIN);
        mpi.Comm_free(&node);
    }
    world.first_on_node = (int)lowest;
}

static const char *method_name(const struct store *store, bool vouched)
{
    if (world.size == 1)
        return "alone";
    if (store == &pmix_store || (store && launcher_local_size() != world.size))
        return store->name;
    return vouched ? "vouched" : "node";
}

static void check_ranks(const struct store *store)
{
    bool can_check = store || launcher_local_size() == world.size;
    bool vouched = !can_check && vouch_is_given();

    struct tree tree = tree_of(world.rank, world.size);
    if (!store && !vouched)
        socket_handshake_find(&tree);
    else
        for (struct edge *edge = tree.edges; edge < tree.edges + tree.count; edge++)
            edge->found = vouched || socket_handshake_has(edge->rank) || store->has(edge->rank);

    if (tree_vote(&tree, fingerprint, vouched)) {
        private_comm_open();
        if (!world.agreed)
            return;
        find_place_on_node();
        world.agreement = method_name(store, vouched);
    } else if (can_check || vouched) {
        if (store)
            world.is_leader = !tree_has_parent(&tree) && is_lowest_in(store);
        notes_add("some ranks do not run Weft, or not with the same settings, so the ranks did "
                  "not compare their times and all slack is estimated");
    } else {
        notes_add("this MPI and launcher gave Weft no way to check that every rank runs it, so the "
                  "ranks did not compare their times and all slack is estimated; if every rank "
                  "does, set WEFT_ALL_RANKS=1");
    }
}

void handshake_finish(void)
{
    const struct store *store = published ? open_store() : NULL;
    world.id = launch_id();
    world.is_leader = world.rank == 0;
    if (published)
        check_ranks(store);
    else
        notes_add("the program began with an MPI session, so the ranks did not compare their "
                  "times and all slack is estimated");
    socket_handshake_close();
}
