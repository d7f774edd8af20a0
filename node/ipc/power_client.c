#include "node/ipc/power_client.h"

#include <errno.h>
#include <unistd.h>

#include "common/util/array.h"
#include "node/ipc/abstract_socket.h"

/* A job must not hang if the service does not reply. */
#define TIMEOUT_S 20

static int connection_error(struct errmsg *err)
{
    return error_set(err, "failed to reach the step's power service: %s", strerror(errno));
}

int power_connect(const char *name, struct errmsg *err)
{
    struct sockaddr_un address;
    socklen_t length = abstract_socket_address(name, &address);
    struct timeval timeout = {.tv_sec = TIMEOUT_S};

    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return connection_error(err);
    if (setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) == 0 &&
        setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) == 0 &&
        connect(fd, (struct sockaddr *)&address, length) == 0)
        return fd;
    connection_error(err);
    close(fd);
    return -1;
}

static int send_request(int fd, enum power_verb verb, struct frequency_plan limit, const int *cpus,
                        int count, struct errmsg *err)
{
    struct power_request request;
    memset(&request, 0, offsetof(struct power_request, cpus));
    request.format = POWER_FORMAT;
    request.verb = verb;
    request.limit = limit;
    request.cpu_count = (uint32_t)MIN(count, MAX_CPUS);
    for (uint32_t i = 0; i < request.cpu_count; i++)
        request.cpus[i] = cpus[i];
    size_t bytes = offsetof(struct power_request, cpus) + request.cpu_count * sizeof *request.cpus;
    return send(fd, &request, bytes, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? connection_error(err) : 0;
}

static int receive_reply(int fd, struct power_reply *reply, struct errmsg *err)
{
    ssize_t length = TEMP_FAILURE_RETRY(recv(fd, reply, sizeof *reply, 0));
    if (length < 0)
        return connection_error(err);
    if (length != sizeof *reply)
        return error_set(
            err, "the step's power service closed the connection; it may be from another release");
    reply->refusal.text[sizeof reply->refusal.text - 1] = '\0';
    return *reply->refusal.text ? error_set(err, "%s", reply->refusal.text) : 0;
}

int power_join(int fd, const int *cpus, int count, struct errmsg *err)
{
    struct power_reply reply;
    if (send_request(fd, POWER_JOIN, (struct frequency_plan){0}, cpus, count, err) < 0)
        return -1;
    return receive_reply(fd, &reply, err);
}

int power_ask(int fd, enum power_verb verb, struct power_reply *reply, struct errmsg *err)
{
    if (send_request(fd, verb, (struct frequency_plan){0}, NULL, 0, err) < 0)
        return -1;
    return receive_reply(fd, reply, err);
}

int power_limit(int fd, struct frequency_plan limit, struct errmsg *err)
{
    return send_request(fd, POWER_LIMIT, limit, NULL, 0, err);
}
