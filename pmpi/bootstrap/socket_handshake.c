#include "pmpi/bootstrap/socket_handshake.h"

#include <inttypes.h>
#include <limits.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/util/hash.h"
#include "pmpi/core/environment.h"

static uint64_t name_id;
static int bound_socket = -1;

/* The peer of PMI's socket is the launcher, even if a wrapper script is this process's parent. */
static pid_t launcher_pid(void)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt((int)variable_number("PMI_FD", INT_MAX), SOL_SOCKET, SO_PEERCRED, &peer,
                   &size) == 0)
        return peer.pid;
    return getppid();
}

uint64_t socket_handshake_launch_id(void)
{
    const char *job = getenv("PMIX_NAMESPACE");
    return hash_mix(hash_mix(getuid()) + (job ? hash_string(job) : (uint64_t)launcher_pid()));
}

static socklen_t address_of(int rank, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length = snprintf(address->sun_path + 1, sizeof address->sun_path - 1,
                          "weft.roll.%" PRIx64 ".%d", name_id, rank);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

void socket_handshake_publish(uint64_t fingerprint)
{
    int rank = launcher_rank();
    if (rank < 0)
        return;
    name_id = hash_mix(socket_handshake_launch_id() + fingerprint);
    bound_socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct sockaddr_un address;
    socklen_t length = address_of(rank, &address);
    /* If this fails, the rank's look-up of its own name gives the same answer as the other ranks
     * get. */
    if (bound_socket >= 0 && bind(bound_socket, (struct sockaddr *)&address, length) < 0)
        socket_handshake_close();
}

/* Connecting a datagram socket sends nothing. The bound socket stays unconnected, or it would
 * refuse the other ranks' probes. */
bool socket_handshake_has(int rank)
{
    int probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (probe < 0)
        return false;
    struct sockaddr_un address;
    socklen_t length = address_of(rank, &address);
    bool found = connect(probe, (struct sockaddr *)&address, length) == 0;
    close(probe);
    return found;
}

void socket_handshake_close(void)
{
    if (bound_socket >= 0)
        close(bound_socket);
    bound_socket = -1;
}
