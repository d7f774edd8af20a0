/* Unix sockets with abstract names, which require no file. */
#ifndef WEFT_NODE_IPC_ABSTRACT_SOCKET_H
#define WEFT_NODE_IPC_ABSTRACT_SOCKET_H

#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

/* Fills in the address, and returns its length. */
static inline socklen_t abstract_socket_address(const char *name, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    size_t length = strnlen(name, sizeof address->sun_path - 1);
    memcpy(address->sun_path + 1, name, length);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
}

#endif
