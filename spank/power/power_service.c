#include "spank/power/power_service.h"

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
#include "node/thread/scheduling.h"
#include "node/topo/cpuset.h"
#include "spank/power/frequency_domains.h"
#include "spank/power/step_energy.h"

/* A prime, so that the samples do not synchronise with a program's loop. */
#define SAMPLE_INTERVAL_MS 97
/* A rank that has not run for this long is suspended, and its cores may be another job's. */
#define ACTIVITY_CHECK_NS 250000000
#define CLIENTS_PER_CPU 2
#define SPARE_CLIENTS 16
#define CLIENT_THREAD_NICE (-20)

struct client {
    struct power_service *service; /* NULL if the slot is free */
    int fd;
    pthread_t thread;
    atomic_bool finished;
    struct domain_member *member;
    struct frequency_plan limit;
    clockid_t cpu_clock;
    int64_t cpu_ns, next_check_ns;
    bool active;
};

struct power_service {
    struct power_service_settings settings;
    struct sockaddr_un address;
    int listen_fd;
    pthread_t listener_thread;
    struct frequency_domains *domains;
    struct step_energy energy;
    size_t client_count;
    struct client clients[];
};

/* The thread must be able to preempt its rank, which continues to compute after a request. */
static void move_to_rank_cpus(hwloc_bitmap_t cpus, hwloc_const_bitmap_t step_cpus)
{
    hwloc_bitmap_and(cpus, cpus, step_cpus);
    if (cpuset_set_affinity(hwloc_bitmap_iszero(cpus) ? step_cpus : cpus, NULL) < 0)
        return;
    setpriority(PRIO_PROCESS, (id_t)thread_id(), CLIENT_THREAD_NICE);
    request_slice(SHORTEST_SLICE_NS);
    prctl(PR_SET_TIMERSLACK, 1);
}

static int join(struct client *client, const struct power_request *request, struct errmsg *err)
{
    const struct power_service_settings *settings = &client->service->settings;
    if (settings->dvfs_refusal)
        return error_set(err, "%s", settings->dvfs_refusal);
    if (client->member)
        return error_set(err, "the rank has already sent its CPUs");
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    if (!cpus)
        return error_set(err, "out of memory");
    for (uint32_t i = 0; i < request->cpu_count; i++)
        hwloc_bitmap_set(cpus, MIN((uint32_t)request->cpus[i], MAX_CPUS));
    client->member = domain_member_create(client->service->domains, cpus);
    move_to_rank_cpus(cpus, settings->cpus);
    hwloc_bitmap_free(cpus);
    return client->member ? 0 : error_set(err, "out of memory");
}

static int handle_request(struct client *client, const struct power_request *request,
                          struct power_reply *reply, struct errmsg *err)
{
    struct power_service *service = client->service;
    switch (request->verb) {
    case POWER_JOIN:
        return join(client, request, err);
    case POWER_STATUS:
        if (!client->member)
            return error_set(err, "the rank has not sent its CPUs");
        return domain_member_status(client->member, &reply->status, err);
    case POWER_ENERGY:
        if (service->settings.energy_refusal)
            return error_set(err, "%s", service->settings.energy_refusal);
        return step_energy_read(&service->energy, &reply->energy, err);
    default:
        return error_set(err, "invalid request %u to the power service", request->verb);
    }
}

/* Returns whether to keep the connection. */
static bool receive_request(struct client *client)
{
    struct power_request request;
    const ssize_t head = offsetof(struct power_request, cpus);
    ssize_t length = recv(client->fd, &request, sizeof request, 0);
    if (length < head || request.format != POWER_FORMAT ||
        request.cpu_count != (size_t)(length - head) / sizeof *request.cpus)
        return false;
    if (request.verb == POWER_LIMIT) {
        client->limit = request.limit;
        client->active = true;
        return true;
    }

    struct power_reply reply;
    struct errmsg err;
    memset(&reply, 0, sizeof reply);
    if (handle_request(client, &request, &reply, &err) < 0)
        error_format(&reply.refusal, "%s", err.text);
    return send(client->fd, &reply, sizeof reply, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
}

static void check_activity(struct client *client, int64_t now_ns)
{
    if (now_ns < client->next_check_ns)
        return;
    int64_t cpu_ns = clock_read_ns(client->cpu_clock);
    client->active = cpu_ns > client->cpu_ns;
    client->cpu_ns = cpu_ns;
    client->next_check_ns = now_ns + ACTIVITY_CHECK_NS;
}

/* Applies the current stage of the rank's frequency plan, and waits for the next stage or for a
 * request. Returns whether there is a request. */
static bool apply_plan_and_wait(struct client *client)
{
    int64_t now_ns = clock_monotonic_ns();
    struct frequency_stage stage = frequency_plan_at(&client->limit, now_ns);
    if (stage.freq_khz) {
        check_activity(client, now_ns);
        stage.until_ns = MIN(stage.until_ns, client->next_check_ns);
    }
    if (client->member)
        domain_member_request(client->member, client->active ? (uint32_t)stage.freq_khz : 0);

    bool pending = stage.until_ns < INT64_MAX;
    struct timespec timeout = timespec_of(stage.until_ns - now_ns);
    struct pollfd watched = {.fd = client->fd, .events = POLLIN};
    return ppoll(&watched, 1, pending ? &timeout : NULL, NULL) > 0;
}

static void *run_client(void *context)
{
    struct client *client = context;
    while (!apply_plan_and_wait(client) || receive_request(client))
        continue;
    struct errmsg err;
    if (domain_member_destroy(client->member, &err) < 0)
        client->service->settings.log_error(err.text);
    shutdown(client->fd, SHUT_RDWR);
    client->finished = true;
    return NULL;
}

static void remove_client(struct client *client)
{
    if (!client->service)
        return;
    shutdown(client->fd, SHUT_RDWR);
    pthread_join(client->thread, NULL);
    close(client->fd);
    *client = (struct client){0};
}

static bool add_client(struct power_service *service, int fd)
{
    struct ucred peer;
    clockid_t cpu_clock;
    socklen_t size = sizeof peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 ||
        peer.uid != service->settings.uid || clock_getcpuclockid(peer.pid, &cpu_clock) != 0)
        return false;
    for (size_t i = 0; i < service->client_count; i++) {
        struct client *client = &service->clients[i];
        if (client->finished)
            remove_client(client);
        if (client->service)
            continue;
        *client = (struct client){.service = service, .fd = fd, .cpu_clock = cpu_clock};
        if (thread_start(&client->thread, "weft-power", run_client, client) != 0)
            client->service = NULL;
        return client->service;
    }
    return false;
}

static void *run_listener(void *context)
{
    struct power_service *service = context;
    int timeout_ms = service->settings.dvfs_refusal ? -1 : SAMPLE_INTERVAL_MS;
    for (;;) {
        struct pollfd watched = {.fd = service->listen_fd, .events = POLLIN};
        if (poll(&watched, 1, timeout_ms) <= 0) {
            frequency_domains_sample(service->domains);
            continue;
        }
        if (watched.revents & (POLLHUP | POLLNVAL))
            return NULL;
        int fd = accept4(service->listen_fd, NULL, NULL, SOCK_CLOEXEC);
        if (fd < 0)
            poll(NULL, 0, SAMPLE_INTERVAL_MS); /* avoid spinning if descriptors have run out */
        else if (!add_client(service, fd))
            close(fd);
    }
}

/* Binding without a name makes the kernel choose a free abstract one. */
static int start_listener(struct power_service *service)
{
    struct sockaddr *address = (struct sockaddr *)&service->address;
    socklen_t size = sizeof service->address;
    address->sa_family = AF_UNIX;
    service->listen_fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (service->listen_fd < 0 || bind(service->listen_fd, address, sizeof(sa_family_t)) < 0 ||
        getsockname(service->listen_fd, address, &size) < 0 ||
        listen(service->listen_fd, (int)service->client_count) < 0)
        return errno;
    return thread_start(&service->listener_thread, "weft-power", run_listener, service);
}

static void service_free(struct power_service *service)
{
    if (service->listen_fd >= 0)
        close(service->listen_fd);
    step_energy_close(&service->energy);
    frequency_domains_destroy(service->domains);
    free(service);
}

struct power_service *power_service_start(const struct power_service_settings *settings,
                                          struct errmsg *err)
{
    size_t count = CLIENTS_PER_CPU * (size_t)hwloc_bitmap_weight(settings->cpus) + SPARE_CLIENTS;
    struct power_service *service = calloc(1, sizeof *service + count * sizeof *service->clients);
    int cause = ENOMEM;
    if (service) {
        *service = (struct power_service){
            .settings = *settings,
            .listen_fd = -1,
            .domains =
                frequency_domains_create(settings->paths, settings->calibration, settings->cpus),
            .energy = {.sysfs = settings->paths.sysfs,
                       .state_dir = settings->paths.state_dir,
                       .cpus = settings->cpus,
                       .lock = PTHREAD_MUTEX_INITIALIZER},
            .client_count = count,
        };
        if (service->domains && (cause = start_listener(service)) == 0)
            return service;
        service_free(service);
    }
    error_format(err, "failed to start the power service: %s", strerror(cause));
    return NULL;
}

void power_service_stop(struct power_service *service)
{
    if (!service)
        return;
    shutdown(service->listen_fd, SHUT_RDWR);
    pthread_join(service->listener_thread, NULL);
    for (size_t i = 0; i < service->client_count; i++)
        remove_client(&service->clients[i]);
    service_free(service);
}

const char *power_service_name(const struct power_service *service)
{
    return service->address.sun_path + 1;
}
