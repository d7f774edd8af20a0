/* How a step's summary gets from rank 0 to slurmstepd on the same node.
 *
 * It is a datagram socket with an abstract name: it needs no file and no descriptor that mpirun
 * might close, the sender never waits, and the kernel identifies the sender. Needs only libc.
 */
#ifndef WEFT_NODE_IPC_SUMMARY_SOCKET_H
#define WEFT_NODE_IPC_SUMMARY_SOCKET_H

#include <stdbool.h>
#include <sys/types.h>

#include "common/comment/summary.h"

/* Holds the socket's name. */
#define SUMMARY_SOCKET_VARIABLE "WEFT_MAILBOX"

/* Returns a descriptor, which the caller closes, or -1. */
int summary_socket_open(const char *name, struct errmsg *err);

/* Returns whether it was delivered. */
bool summary_socket_send(const char *name, const struct summary *summary);

/* Reads all queued messages, and returns whether `uid` had sent a valid summary. Several are
 * merged. */
bool summary_socket_collect(int fd, uid_t uid, struct summary *summary);

#endif
