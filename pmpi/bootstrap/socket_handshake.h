/* The handshake for launchers without PMIx. Each rank binds a name in the node's abstract socket
 * namespace, which disappears with the process. So it can succeed only if the whole world is on one
 * node. */
#ifndef WEFT_PMPI_BOOTSTRAP_SOCKET_HANDSHAKE_H
#define WEFT_PMPI_BOOTSTRAP_SOCKET_HANDSHAKE_H

#include <stdbool.h>
#include <stdint.h>

void socket_handshake_publish(uint64_t fingerprint);

/* Whether `rank` is on this node and has published the same fingerprint. */
bool socket_handshake_has(int rank);

void socket_handshake_close(void);

/* A number that all of a world's ranks on this node share, and no other running process has. */
uint64_t socket_handshake_launch_id(void);

#endif
