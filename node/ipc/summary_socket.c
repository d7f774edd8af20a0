#include "node/ipc/summary_socket.h"

#include <errno.h>
#include <stdint.h>
#include <unistd.h>

#include "node/ipc/abstract_socket.h"

/* "WeftSM" and the version of the format. */
#define FORMAT 0x57656674534d0001ULL

/* A sender that never stops must not delay the end of the step. */
#define MAX_MESSAGES 1024

struct message {
    uint64_t format;
    struct summary summary;
};

/* An earlier release's message ends here. */
#define SHORTEST_MESSAGE_BYTES offsetof(struct message, summary.allocated_cpu_s)

static int open_socket(void)
{
    return socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

int summary_socket_open(const char *name, struct errmsg *err)
{
    struct sockaddr_un address;
    socklen_t length = abstract_socket_address(name, &address);
    int fd = open_socket();
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) == 0 &&
        bind(fd, (struct sockaddr *)&address, length) == 0)
        return fd;
    error_format(err, "failed to open a socket for the step's summary: %s", strerror(errno));
    if (fd >= 0)
        close(fd);
    return -1;
}

bool summary_socket_send(const char *name, const struct summary *summary)
{
    struct message message = {FORMAT, *summary};
    struct sockaddr_un address;
    socklen_t length = abstract_socket_address(name, &address);
    int fd = open_socket();
    if (fd < 0)
        return false;
    bool sent = sendto(fd, &message, sizeof message, MSG_NOSIGNAL, (struct sockaddr *)&address,
                       length) == sizeof message;
    close(fd);
    return sent;
}

/* Returns 1, 0 for anything but a valid message from `uid`, or -1 if nothing is queued. */
static int receive(int fd, uid_t uid, struct message *message)
{
    /* With room for the credentials alone, the kernel closes any descriptor that was sent. */
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct ucred))];
    struct msghdr envelope = {.msg_iov = &(struct iovec){message, sizeof *message},
                              .msg_iovlen = 1,
                              .msg_control = control,
                              .msg_controllen = sizeof control};
    ssize_t length = recvmsg(fd, &envelope, MSG_TRUNC);
    if (length < 0)
        return -1;
    const struct cmsghdr *header = CMSG_FIRSTHDR(&envelope);
    struct ucred sender;
    if ((size_t)length < SHORTEST_MESSAGE_BYTES || !header || header->cmsg_type != SCM_CREDENTIALS)
        return 0;
    memcpy(&sender, CMSG_DATA(header), sizeof sender);
    return sender.uid == uid && message->format == FORMAT;
}

bool summary_socket_collect(int fd, uid_t uid, struct summary *summary)
{
    bool found = false;
    for (int i = 0, status = 0; i < MAX_MESSAGES && status >= 0; i++) {
        struct message message = {.summary = summary_unmeasured()};
        char word[SUMMARY_MAX_BYTES];
        status = receive(fd, uid, &message);
        if (status <= 0 || summary_format(&message.summary, word, NULL) < 0)
            continue;
        if (found)
            summary_merge(summary, &message.summary);
        else
            *summary = message.summary;
        found = true;
    }
    return found;
}
