/* A rank binds PRESENT before MPI_Init. Afterwards it binds one name for each neighbour whose
 * PRESENT it sees, and then DECIDED. An edge is found if each end has named the other. */
#include "pmpi/bootstrap/socket_handshake.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "common/util/hash.h"
#include "node/ipc/abstract_socket.h"
#include "pmpi/core/await.h"
#include "pmpi/core/environment.h"

/* In place of a neighbour's rank. */
enum {
    PRESENT = -1,
    DECIDED = -2
};

static uint64_t name_id;
static int published_rank = -1;
static int probe = -1;
static int bound[TREE_EDGE_LIMIT + 2];
static int bound_count;

/* What sets this launch apart on the node, even if a wrapper script is this process's parent. */
static uint64_t launcher_id(void)
{
    const char *name = getenv("PMIX_NAMESPACE");
    if (name && !getenv("MPI_LOCALNRANKS")) /* Hydra only inherits it */
        return hash_string(name);
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt((int)variable_number("PMI_FD", INT_MAX), SOL_SOCKET, SO_PEERCRED, &peer,
                   &size) == 0)
        return (uint64_t)peer.pid;
    if ((name = getenv("PALS_APID")))
        return hash_string(name);
    long step = variable_number("SLURM_STEP_ID", LONG_MAX);
    if (step >= 0 && !launcher_is_mpirun())
        return hash_mix((uint64_t)variable_number("SLURM_JOB_ID", LONG_MAX)) + (uint64_t)step;
    return (uint64_t)getppid();
}

uint64_t socket_handshake_launch_id(void)
{
    return hash_mix(hash_mix(getuid() + hash_string(world.host)) + launcher_id());
}

static socklen_t address_of(int rank, int subject, struct sockaddr_un *address)
{
    char name[64];
    snprintf(name, sizeof name, "weft.handshake.%" PRIx64 ".%d.%d", name_id, rank, subject);
    return abstract_socket_address(name, address);
}

static bool bind_name(int subject)
{
    struct sockaddr_un address;
    socklen_t length = address_of(published_rank, subject, &address);
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return false;
    if (bind(fd, (struct sockaddr *)&address, length) < 0) {
        close(fd);
        return false;
    }
    bound[bound_count++] = fd;
    return true;
}

/* Connecting a datagram socket sends nothing. */
static bool has_bound(int rank, int subject)
{
    struct sockaddr_un address;
    socklen_t length = address_of(rank, subject, &address);
    return connect(probe, (struct sockaddr *)&address, length) == 0;
}

void socket_handshake_publish(uint64_t fingerprint)
{
    name_id = hash_mix(socket_handshake_launch_id() + fingerprint);
    published_rank = launcher_rank();
    probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (published_rank < 0 || probe < 0 || !bind_name(PRESENT))
        socket_handshake_close();
}

bool socket_handshake_has(int rank)
{
    return published_rank == world.rank && has_bound(rank, PRESENT);
}

/* The neighbour may still be in MPI_Init, and need this rank's progress to get out of it. */
static bool await_decision(int rank)
{
    while (!has_bound(rank, DECIDED)) {
        if (!has_bound(rank, PRESENT))
            return false;
        any_status status;
        int found;
        mpi.Iprobe(rank, mpi.any_tag, mpi.comm_world, &found, &status);
        await_pause();
    }
    return true;
}

void socket_handshake_find(struct tree *tree)
{
    struct edge *end = tree->edges + tree->count;
    /* MPI may number the ranks differently from the launcher. */
    bool usable = published_rank == world.rank;
    for (struct edge *edge = tree->edges; edge < end; edge++)
        edge->found = usable && has_bound(edge->rank, PRESENT) && bind_name(edge->rank);
    usable = usable && bind_name(DECIDED);
    if (!usable)
        socket_handshake_close();
    for (struct edge *edge = tree->edges; edge < end; edge++)
        edge->found = usable && edge->found && await_decision(edge->rank) &&
                      has_bound(edge->rank, world.rank);
}

void socket_handshake_close(void)
{
    while (bound_count > 0)
        close(bound[--bound_count]);
    if (probe >= 0)
        close(probe);
    probe = published_rank = -1;
}
