#include "spank/power/service.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/util/array.h"
#include "common/util/thread.h"
#include "node/proc/scheduling.h"
#include "node/topo/cpuset.h"
#include "spank/power/domains.h"
#include "spank/power/meter.h"

/* An odd period keeps the samples from falling in step with a program. */
#define SAMPLE_EVERY_MS 97
/* A rank that has not run for this long is suspended, and its cores may be another job's. */
#define PULSE_NS 250000000
#define CLIENTS_PER_CPU 2
#define SPARE_CLIENTS 16
#define URGENT_NICENESS (-20)

struct client {
    struct service *service; /* NULL if the slot is free */
    int fd;
    pthread_t thread;
    atomic_bool gone;
    struct member *member;
    struct frequency_plan limit;
    clockid_t cpu_clock;
    int64_t cpu_ns, pulse_due_ns;
    bool runs;
};

struct service {
    struct service_settings settings;
    struct sockaddr_un address;
    int listener;
    pthread_t doorman;
    struct domains *domains;
    struct step_meter meter;
    size_t client_count;
    struct client clients[];
};

/* The thread must displace the rank that has called it, which goes on computing. */
static void stand_by(hwloc_bitmap_t cpus, hwloc_const_bitmap_t step_cpus)
{
    hwloc_bitmap_and(cpus, cpus, step_cpus);
    if (cpuset_set_affinity(hwloc_bitmap_iszero(cpus) ? step_cpus : cpus, NULL) < 0)
        return;
    setpriority(PRIO_PROCESS, (id_t)gettid(), URGENT_NICENESS);
    request_slice(SHORTEST_SLICE_NS);
    prctl(PR_SET_TIMERSLACK, 1);
}

static int join(struct client *client, const struct power_request *request, struct errmsg *err)
{
    const struct service_settings *settings = &client->service->settings;
    if (settings->dvfs_refusal)
        return error_set(err, "%s", settings->dvfs_refusal);
    if (client->member)
        return error_set(err, "the rank has named its CPUs already");
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    if (!cpus)
        return error_set(err, "out of memory");
    for (uint32_t i = 0; i < request->cpu_count; i++)
        hwloc_bitmap_set(cpus, MIN((uint32_t)request->cpus[i], MAX_CPUS));
    client->member = member_join(client->service->domains, cpus);
    stand_by(cpus, settings->cpus);
    hwloc_bitmap_free(cpus);
    return client->member ? 0 : error_set(err, "out of memory");
}

static int answer(struct client *client, const struct power_request *request,
                  struct power_reply *reply, struct errmsg *err)
{
    struct service *service = client->service;
    switch (request->verb) {
    case POWER_JOIN:
        return join(client, request, err);
    case POWER_STATUS:
        if (!client->member)
            return error_set(err, "the rank has not named its CPUs");
        return member_status(client->member, &reply->status, err);
    case POWER_ENERGY:
        if (service->settings.energy_refusal)
            return error_set(err, "%s", service->settings.energy_refusal);
        return step_meter_read(&service->meter, &reply->energy, err);
    default:
        return error_set(err, "the power service does not know request %u", request->verb);
    }
}

/* Returns whether the connection goes on. */
static bool take_request(struct client *client)
{
    struct power_request request;
    const ssize_t head = offsetof(struct power_request, cpus);
    ssize_t length = recv(client->fd, &request, sizeof request, 0);
    if (length < head || request.format != POWER_FORMAT ||
        request.cpu_count != (size_t)(length - head) / sizeof *request.cpus)
        return false;
    if (request.verb == POWER_LIMIT) {
        client->limit = request.limit;
        client->runs = true;
        return true;
    }

    struct power_reply reply;
    struct errmsg err;
    memset(&reply, 0, sizeof reply);
    if (answer(client, &request, &reply, &err) < 0)
        error_format(&reply.refusal, "%s", err.text);
    return send(client->fd, &reply, sizeof reply, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
}

static void take_pulse(struct client *client, int64_t now_ns)
{
    if (now_ns < client->pulse_due_ns)
        return;
    int64_t cpu_ns = clock_read_ns(client->cpu_clock);
    client->runs = cpu_ns > client->cpu_ns;
    client->cpu_ns = cpu_ns;
    client->pulse_due_ns = now_ns + PULSE_NS;
}

/* Puts the limit into force if its time has come, and waits for that to change or for a request.
 * Returns whether there is a request. */
static bool keep_limit(struct client *client)
{
    int64_t now_ns = clock_read_ns(CLOCK_MONOTONIC);
    struct frequency_stage stage = frequency_plan_at(&client->limit, now_ns);
    if (stage.freq_khz) {
        take_pulse(client, now_ns);
        stage.until_ns = MIN(stage.until_ns, client->pulse_due_ns);
    }
    if (client->member)
        member_wish(client->member, client->runs ? (uint32_t)stage.freq_khz : 0);

    bool pending = stage.until_ns < INT64_MAX;
    struct timespec pause = timespec_of(stage.until_ns - now_ns);
    struct pollfd watched = {.fd = client->fd, .events = POLLIN};
    return ppoll(&watched, 1, pending ? &pause : NULL, NULL) != 0;
}

static void *serve(void *context)
{
    struct client *client = context;
    while (!keep_limit(client) || take_request(client))
        continue;
    struct errmsg err;
    if (member_leave(client->member, &err) < 0)
        client->service->settings.complain(err.text);
    shutdown(client->fd, SHUT_RDWR);
    client->gone = true;
    return NULL;
}

static void dismiss(struct client *client)
{
    if (!client->service)
        return;
    shutdown(client->fd, SHUT_RDWR);
    pthread_join(client->thread, NULL);
    close(client->fd);
    *client = (struct client){0};
}

static bool admit(struct service *service, int fd)
{
    struct ucred peer;
    clockid_t cpu_clock;
    socklen_t size = sizeof peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 ||
        peer.uid != service->settings.uid || clock_getcpuclockid(peer.pid, &cpu_clock) != 0)
        return false;
    for (size_t i = 0; i < service->client_count; i++) {
        struct client *client = &service->clients[i];
        if (client->gone)
            dismiss(client);
        if (client->service)
            continue;
        *client = (struct client){.service = service, .fd = fd, .cpu_clock = cpu_clock};
        if (thread_start(&client->thread, "weft-power", serve, client) != 0)
            client->service = NULL;
        return client->service;
    }
    return false;
}

static void *keep_door(void *context)
{
    struct service *service = context;
    int pause_ms = service->settings.dvfs_refusal ? -1 : SAMPLE_EVERY_MS;
    for (;;) {
        struct pollfd watched = {.fd = service->listener, .events = POLLIN};
        if (poll(&watched, 1, pause_ms) <= 0) {
            domains_sample(service->domains);
            continue;
        }
        if (watched.revents & (POLLHUP | POLLNVAL))
            return NULL;
        int fd = accept4(service->listener, NULL, NULL, SOCK_CLOEXEC);
        if (fd < 0)
            poll(NULL, 0, SAMPLE_EVERY_MS); /* out of descriptors, perhaps: do not spin */
        else if (!admit(service, fd))
            close(fd);
    }
}

/* Given no name, the kernel chooses an abstract one that is free. */
static int open_door(struct service *service)
{
    struct sockaddr *address = (struct sockaddr *)&service->address;
    socklen_t size = sizeof service->address;
    address->sa_family = AF_UNIX;
    service->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (service->listener < 0 || bind(service->listener, address, sizeof(sa_family_t)) < 0 ||
        getsockname(service->listener, address, &size) < 0 ||
        listen(service->listener, (int)service->client_count) < 0)
        return errno;
    return thread_start(&service->doorman, "weft-power", keep_door, service);
}

static void service_free(struct service *service)
{
    if (service->listener >= 0)
        close(service->listener);
    step_meter_close(&service->meter);
    domains_destroy(service->domains);
    free(service);
}

struct service *service_start(const struct service_settings *settings, struct errmsg *err)
{
    size_t count = CLIENTS_PER_CPU * (size_t)hwloc_bitmap_weight(settings->cpus) + SPARE_CLIENTS;
    struct service *service = calloc(1, sizeof *service + count * sizeof *service->clients);
    int cause = ENOMEM;
    if (service) {
        *service = (struct service){
            .settings = *settings,
            .listener = -1,
            .domains = domains_create(settings->paths, settings->cpus),
            .meter = {.sysfs = settings->paths.sysfs,
                      .cpus = settings->cpus,
                      .lock = PTHREAD_MUTEX_INITIALIZER},
            .client_count = count,
        };
        if (service->domains && (cause = open_door(service)) == 0)
            return service;
        service_free(service);
    }
    error_format(err, "cannot start the power service: %s", strerror(cause));
    return NULL;
}

void service_stop(struct service *service)
{
    if (!service)
        return;
    shutdown(service->listener, SHUT_RDWR);
    pthread_join(service->doorman, NULL);
    for (size_t i = 0; i < service->client_count; i++)
        dismiss(&service->clients[i]);
    service_free(service);
}

const char *service_name(const struct service *service)
{
    return service->address.sun_path + 1;
}
