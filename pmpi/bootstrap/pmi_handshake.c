#include "pmpi/bootstrap/pmi_handshake.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/util/thread.h"
#include "pmpi/bootstrap/pmi_wire.h"
#include "pmpi/core/environment.h"

#define KEY_FORMAT "weft-%d"
#define KEY_BYTES 32
/* Slurm requires a request to arrive in one piece. */
#define RELAY_BYTES 65536

static struct pmi_wire launcher;
static char own_value[KEY_BYTES];
static int own_rank;
static bool published;

static struct {
    bool running;
    pthread_t thread;
    int mpi_fd;      /* PMI_FD, which is one end of a socket pair while the relay runs */
    ino_t mpi_inode; /* of that end */
    int own_fd;      /* the other end */
} relay;

static void publish_before(const char *request, size_t bytes)
{
    if (launcher.version || !(launcher.version = pmi_wire_barrier_version(request, bytes)))
        return;
    char key[KEY_BYTES];
    snprintf(key, sizeof key, KEY_FORMAT, own_rank);
    published = pmi_wire_ask_job(&launcher) && pmi_wire_put(&launcher, key, own_value);
}

/* Returns false once either side has closed its socket. */
static bool forward(int from, int to)
{
    static char data[RELAY_BYTES];
    ssize_t bytes = recv(from, data, sizeof data, MSG_DONTWAIT);
    if (bytes <= 0)
        return bytes < 0 && (errno == EAGAIN || errno == EINTR);
    if (to == launcher.fd)
        publish_before(data, (size_t)bytes);
    return pmi_wire_send(to, data, (size_t)bytes);
}

static void *run_relay(void *unused)
{
    struct pollfd ends[] = {{.fd = relay.own_fd, .events = POLLIN},
                            {.fd = launcher.fd, .events = POLLIN}};
    for (bool open = true; open;) {
        if (poll(ends, 2, -1) < 0)
            continue;
        for (int i = 0; open && i < 2; i++)
            open = !ends[i].revents || forward(ends[i].fd, ends[1 - i].fd);
    }
    /* MPI must notice if the launcher has gone. */
    shutdown(relay.own_fd, SHUT_RDWR);
    return unused;
}

/* PMI_FD may be left over from an outer launcher, and its number in use for something else. */
static bool is_launcher_socket(int fd)
{
    int type = 0;
    socklen_t size = sizeof type;
    return !getenv("OMPI_COMM_WORLD_RANK") && fcntl(fd, F_GETFD) == 0 &&
           getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &size) == 0 && type == SOCK_STREAM;
}

/* Makes PMI_FD refer to another socket, and keeps its flags. */
static void redirect_mpi(int fd)
{
    int status_flags = fcntl(relay.mpi_fd, F_GETFL);
    dup3(fd, relay.mpi_fd, fcntl(relay.mpi_fd, F_GETFD) & FD_CLOEXEC ? O_CLOEXEC : 0);
    fcntl(relay.mpi_fd, F_SETFL, status_flags);
}

int pmi_handshake_publish(uint64_t fingerprint)
{
    int pair[2];
    struct stat status;
    own_rank = (int)variable_number("PMI_RANK", INT_MAX);
    relay.mpi_fd = (int)variable_number("PMI_FD", INT_MAX);
    if (own_rank < 0 || !is_launcher_socket(relay.mpi_fd))
        return 0;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        return -1;
    snprintf(own_value, sizeof own_value, "%016" PRIx64, fingerprint);
    relay.own_fd = pair[0];
    launcher.fd = fcntl(relay.mpi_fd, F_DUPFD_CLOEXEC, 0);
    relay.running = launcher.fd >= 0 && fstat(pair[1], &status) == 0 &&
                    thread_start(&relay.thread, "weft-pmi", run_relay, NULL) == 0;
    if (relay.running) {
        relay.mpi_inode = status.st_ino;
        redirect_mpi(pair[1]);
    } else {
        close(relay.own_fd);
        if (launcher.fd >= 0)
            close(launcher.fd);
    }
    close(pair[1]);
    return relay.running ? 0 : -1;
}

bool pmi_handshake_open(void)
{
    if (!relay.running)
        return false;
    relay.running = false;
    struct stat status;
    bool still_open = fstat(relay.mpi_fd, &status) == 0 && S_ISSOCK(status.st_mode) &&
                      status.st_ino == relay.mpi_inode;
    /* The thread first forwards whatever MPI has already sent. */
    shutdown(relay.own_fd, SHUT_RD);
    pthread_join(relay.thread, NULL);
    if (still_open)
        redirect_mpi(launcher.fd);
    close(relay.own_fd);
    close(launcher.fd);
    launcher.fd = relay.mpi_fd;
    published = published && still_open;
    return published;
}

bool pmi_handshake_has(int rank)
{
    char key[KEY_BYTES];
    snprintf(key, sizeof key, KEY_FORMAT, rank);
    return pmi_wire_holds(&launcher, key, own_value);
}

const char *pmi_handshake_job(void)
{
    return published ? launcher.job : "";
}
