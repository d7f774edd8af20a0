#include "pmpi/bootstrap/tree.h"

#include "pmpi/core/await.h"
#include "pmpi/core/clock.h"
#include "pmpi/core/notes.h"

/* The messages are on MPI_COMM_WORLD, where they precede any of the program's. */
#define TAG 32767
#define AGAINST 0
#define WARN_AFTER_S 30

struct tree tree_of(int rank, int size)
{
    struct tree tree = {0};
    for (long step = 1; !(rank & step) && rank + step < size; step *= 2)
        tree.edges[tree.count++].rank = (int)(rank + step);
    tree.child_count = tree.count;
    if (rank > 0)
        tree.edges[tree.count++].rank = rank & (rank - 1);
    return tree;
}

bool tree_has_parent(const struct tree *tree)
{
    return tree->count > tree->child_count && tree->edges[tree->child_count].found;
}

/* Rank 1 speaks only in case rank 0 is the one without Weft. */
static void warn_if_silent(int rank)
{
    int64_t deadline_ns = clock_monotonic_ns() + WARN_AFTER_S * SECOND_NS;
    for (int found = 0; !found; await_pause()) {
        any_status status;
        mpi.Iprobe(rank, TAG, mpi.comm_world, &found, &status);
        if (!found && clock_monotonic_ns() > deadline_ns) {
            notes_print("rank %d has waited %d s in MPI_Init for the other ranks; if some do not "
                        "run Weft, unset WEFT_ALL_RANKS, or vouch in plugstack.conf",
                        world.rank, WARN_AFTER_S);
            return;
        }
    }
}

/* There is no time-out, because the program could then receive the message. */
static uint64_t receive(int rank, bool assumed)
{
    uint64_t vote = AGAINST;
    handle request = 0;
    if (assumed && world.rank <= 1)
        warn_if_silent(rank);
    if (mpi.Irecv(&vote, sizeof vote, mpi.type_byte, rank, TAG, mpi.comm_world, &request) ==
        MPI_SUCCESS)
        await_request(&request);
    return vote;
}

static void send(int rank, uint64_t vote)
{
    handle request = 0;
    if (mpi.Isend(&vote, sizeof vote, mpi.type_byte, rank, TAG, mpi.comm_world, &request) ==
        MPI_SUCCESS)
        await_request(&request);
}

bool tree_vote(const struct tree *tree, uint64_t fingerprint, bool assumed)
{
    const struct edge *children = tree->edges, *parent = children + tree->child_count;
    uint64_t vote = fingerprint | 1;
    for (const struct edge *child = children; child < parent; child++)
        if (!child->found || receive(child->rank, assumed) != vote)
            vote = AGAINST;
    if (tree_has_parent(tree)) {
        send(parent->rank, vote);
        vote = receive(parent->rank, assumed);
    } else if (world.rank > 0) {
        vote = AGAINST;
    }
    for (int i = tree->child_count - 1; i >= 0; i--)
        if (children[i].found)
            send(children[i].rank, vote);
    return vote != AGAINST;
}
