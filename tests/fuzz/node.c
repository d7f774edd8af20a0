/* Targets through which a job passes data to a root process: the heartbeat's shared memory, and the
 * power service's socket. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/util/array.h"
#include "model/interference/price.h"
#include "model/interference/qos_target.h"
#include "model/interference/slowdown.h"
#include "node/ipc/heartbeat.h"
#include "node/ipc/power_client.h"
#include "spank/power/power_service.h"
#include "tests/fuzz/target.h"

#define MAX_SAMPLES 64
#define DISCOUNT_CAP_PCT 10
#define MIN_SHARE 0.5

/* Lets the job overwrite the page, from the next bytes of the input, and reads it as root does. */
static struct heartbeat_slot read_forged(struct heartbeat_page *page, struct input *input)
{
    uint64_t forged[4] = {0};
    size_t taken = MIN(sizeof forged, input->size);
    memcpy(forged, input->bytes, taken);
    input->bytes += taken;
    input->size -= taken;
    page->claims = (unsigned)forged[0];
    page->slots[(forged[0] >> 32) % HEARTBEAT_SLOTS] =
        (struct heartbeat_slot){page->slots[0].beats + forged[1], forged[2], forged[3], 0};
    struct heartbeat_slot sum = {0};
    heartbeat_add(page, &sum);
    return sum;
}

/* Whatever a job writes, it earns at most the capped discount, and its partner keeps its share. */
static bool run_heartbeat(struct input input)
{
    static struct heartbeat_page page;
    memset(&page, 0, sizeof page);
    struct shutter_sample samples[MAX_SAMPLES];
    struct qos_target qos = {.record.percent = 5, .min_share = MIN_SHARE};
    struct completion_estimate completion = {0};
    struct heartbeat_slot last = {0};
    size_t count = 0;
    double paused_s = 0;
    for (int frame = 1; frame <= MAX_SAMPLES && input.size > 0; frame++) {
        double beats[3];
        for (int i = 0; i < 3; i++) {
            struct heartbeat_slot now = read_forged(&page, &input);
            beats[i] = now.beats >= last.beats ? (double)(now.beats - last.beats) : NAN;
            last = now;
        }
        if (!isnan(beats[0] + beats[1] + beats[2]))
            samples[count++] = (struct shutter_sample){beats[0], beats[1], beats[2]};

        struct frame_plan plan = qos_plan_frame(&qos, frame, 1, 1);
        require(0 <= plan.ends_ns[0] && plan.ends_ns[0] <= plan.ends_ns[1] &&
                plan.ends_ns[1] <= plan.ends_ns[2] && plan.ends_ns[2] == FRAME_NS);
        double middle_s = (double)(plan.ends_ns[1] - plan.ends_ns[0]) / 1e9;
        double alone_s = plan.starts_paused ? FRAME_NS / 1e9 - middle_s : middle_s;
        paused_s += alone_s;
        require(paused_s <= frame * (1 - MIN_SHARE) * FRAME_NS / 1e9 + 1e-6);
        double lost_s = qos_record_frame(&qos, (struct span){FRAME_NS / 1e9 - alone_s, beats[0]},
                                         (struct span){alone_s, beats[1]});
        completion_add(&completion, FRAME_NS / 1e9, lost_s, (double)last.done);
        completion_remaining_s(&completion, (double)last.total);
    }

    struct sharing_usage usage = {.shared_s = 60, .basis = PROGRESS_HEARTBEAT, .qos = qos.record};
    require(slowdown_estimate(samples, count, &usage.slowdown, NULL) == 0);
    usage.charge = price_charge(&usage, DISCOUNT_CAP_PCT);
    require(usage.charge >= 1 - DISCOUNT_CAP_PCT / 100.0 - 1e-9 && usage.charge <= 1);
    char word[SHARING_USAGE_MAX_BYTES];
    sharing_usage_format(&usage, word);
    require(sharing_usage_parse(word, &usage, NULL) == 1);
    return usage.slowdown.known;
}

static void ignore(const char *text)
{
    (void)text;
}

/* Sends the bytes as they are or, so that the fuzzer gets further, as a request's body. */
static void send_message(int fd, const char *bytes, size_t length, bool framed)
{
    struct power_request request = {0};
    const size_t body = offsetof(struct power_request, verb);
    if (framed) {
        memcpy((char *)&request + body, bytes, length);
        request.format = POWER_FORMAT;
        request.cpu_count %= 8;
        bytes = (const char *)&request;
        length = offsetof(struct power_request, cpus) + request.cpu_count * sizeof *request.cpus;
    }
    send(fd, bytes, length, MSG_DONTWAIT | MSG_NOSIGNAL);
}

/* The input is messages, each after a byte that gives its length and, in the top bit, whether to
 * frame it. They go to a service of this process's own, which finds no hardware. */
static bool run_power(struct input input)
{
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    hwloc_bitmap_set_range(cpus, 0, 1);
    struct power_service_settings settings = {
        .paths = {"/nonexistent", "/nonexistent"},
        .cpus = cpus,
        .uid = geteuid(),
        .energy_refusal = "each reading would take a tenth of a second",
        .log_error = ignore,
    };
    struct power_service *service = power_service_start(&settings, NULL);
    require(service);
    int fd = power_connect(power_service_name(service), NULL);
    require(fd >= 0);
    for (size_t at = 0, length; at < input.size; at += length + 1) {
        length = MIN(input.bytes[at] & 0x7fU, input.size - at - 1);
        send_message(fd, input.bytes + at + 1, length, input.bytes[at] & 0x80);
    }
    shutdown(fd, SHUT_WR);
    struct power_reply reply;
    int replies = 0;
    for (; recv(fd, &reply, sizeof reply, 0) == sizeof reply; replies++)
        require(memchr(reply.refusal.text, '\0', sizeof reply.refusal.text));
    close(fd);
    power_service_stop(service);
    hwloc_bitmap_free(cpus);
    return replies > 0;
}

const struct target node_targets[] = {{"heartbeat", run_heartbeat}, {"power", run_power}, {0}};
