/* The roll for launchers without PMIx. It can be complete only if the world is on one node. */
#include <inttypes.h>
#include <limits.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/util/parse.h"
#include "pmpi/agreement.h"
#include "pmpi/hash.h"

static uint64_t roll_id;
static int signature = -1;

static int number_from(const char *variable)
{
    const char *text = getenv(variable);
    long number;
    return text && parse_long(text, 0, INT_MAX, &number, NULL) == 0 ? (int)number : -1;
}

/* PMI's socket leads to the launcher, even from behind a wrapper script. */
static pid_t launcher_pid(void)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(number_from("PMI_FD"), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0)
        return peer.pid;
    return getppid();
}

uint64_t node_roll_launch(void)
{
    const char *job = getenv("PMIX_NAMESPACE");
    return job ? hash_text(getuid(), job) : hash_number(getuid(), (uint64_t)launcher_pid());
}

static socklen_t address_of(int rank, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length = snprintf(address->sun_path + 1, sizeof address->sun_path - 1,
                          "weft.roll.%" PRIx64 ".%d", roll_id, rank);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

void node_roll_sign(uint64_t settings)
{
    int rank = number_from(getenv("PMI_RANK") ? "PMI_RANK" : "PMIX_RANK");
    if (rank < 0)
        return;
    roll_id = hash_number(node_roll_launch(), settings);
    signature = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct sockaddr_un address;
    socklen_t length = address_of(rank, &address);
    /* If this fails, the rank still finds under its own name whatever the others do. */
    if (signature >= 0 && bind(signature, (struct sockaddr *)&address, length) < 0)
        node_roll_close();
}

/* Connecting a datagram socket sends nothing. Ours stays unconnected, or it would refuse others. */
bool node_roll_has(int rank)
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

void node_roll_close(void)
{
    if (signature >= 0)
        close(signature);
    signature = -1;
}
