#include "node/ipc/summary_socket.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* "WeftSM" and the version of the layout. */
#define FORMAT 0x57656674534d0001ULL

/* A sender that never stops must not hold up the end of the step. */
#define MAX_LETTERS 1024

struct letter {
    uint64_t format;
    struct summary summary;
};

static socklen_t address_of(const char *name, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    size_t length = strnlen(name, sizeof address->sun_path - 1);
    memcpy(address->sun_path + 1, name, length);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
}

static int open_socket(void)
{
    return socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

int summary_socket_open(const char *name, struct errmsg *err)
{
    struct sockaddr_un address;
    socklen_t length = address_of(name, &address);
    int fd = open_socket();
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) == 0 &&
        bind(fd, (struct sockaddr *)&address, length) == 0)
        return fd;
    error_format(err, "cannot open a socket for the step's summary: %s", strerror(errno));
    if (fd >= 0)
        close(fd);
    return -1;
}

bool summary_socket_send(const char *name, const struct summary *summary)
{
    struct letter letter = {FORMAT, *summary};
    struct sockaddr_un address;
    socklen_t length = address_of(name, &address);
    int fd = open_socket();
    if (fd < 0)
        return false;
    bool sent = sendto(fd, &letter, sizeof letter, MSG_NOSIGNAL, (struct sockaddr *)&address,
                       length) == sizeof letter;
    close(fd);
    return sent;
}

/* Returns 1, 0 for what is not a letter from `uid`, or -1 when the mailbox is empty. */
static int receive(int mailbox, uid_t uid, struct letter *letter)
{
    /* With room for the credentials alone, the kernel closes any descriptor that was sent. */
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct ucred))];
    struct msghdr message = {.msg_iov = &(struct iovec){letter, sizeof *letter},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    ssize_t length = recvmsg(mailbox, &message, MSG_TRUNC);
    if (length < 0)
        return -1;
    const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    struct ucred sender;
    if (length != sizeof *letter || !header || header->cmsg_type != SCM_CREDENTIALS)
        return 0;
    memcpy(&sender, CMSG_DATA(header), sizeof sender);
    return sender.uid == uid && letter->format == FORMAT;
}

bool summary_socket_collect(int mailbox, uid_t uid, struct summary *summary)
{
    bool found = false;
    for (int i = 0, status = 0; i < MAX_LETTERS && status >= 0; i++) {
        struct letter letter;
        char word[SUMMARY_MAX_BYTES];
        status = receive(mailbox, uid, &letter);
        if (status > 0 && summary_format(&letter.summary, word, NULL) == 0 &&
            (!found || summary_outweighs(&letter.summary, summary))) {
            *summary = letter.summary;
            found = true;
        }
    }
    return found;
}
