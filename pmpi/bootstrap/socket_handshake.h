/* The handshake between ranks on one node. Each rank binds names in the node's abstract socket
 * namespace, which disappear with the process. */
#ifndef WEFT_PMPI_BOOTSTRAP_SOCKET_HANDSHAKE_H
#define WEFT_PMPI_BOOTSTRAP_SOCKET_HANDSHAKE_H

#include <stdint.h>

#include "pmpi/bootstrap/tree.h"

/* Before MPI_Init. */
void socket_handshake_publish(uint64_t fingerprint);

/* Whether `rank` is on this node and has published the same fingerprint. It may not see this one,
 * so this only saves a look-up in the launcher's store. */
bool socket_handshake_has(int rank);

/* Where there is no store: marks the edges to such ranks. The rank at the other end gets the same
 * answer, even if MPI_Init has not synchronised the two. */
void socket_handshake_find(struct tree *tree);

/* Only after a message has come along each edge that was found. */
void socket_handshake_close(void);

/* A number that all of a world's ranks on this node share, and no other running process has. */
uint64_t socket_handshake_launch_id(void);

#endif
