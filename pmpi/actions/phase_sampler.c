#include "pmpi/actions/phase_sampler.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "common/util/array.h"
#include "common/util/thread.h"
#include "node/thread/scheduling.h"
#include "pmpi/core/clock.h"
#include "pmpi/core/counters.h"
#include "pmpi/core/notes.h"

enum event {
    EVENT_INSTRUCTIONS,
    EVENT_CYCLES,
    EVENT_MISSES,
    EVENT_COUNT
};

static struct {
    enum {
        UNSTARTED,
        RUNNING,
        OFF
    } state;
    atomic_bool stopping;
    pthread_t thread;
    int timer;
    void (*due)(void);
    clockid_t cpu_clock;
    int events[EVENT_COUNT];
    int event_count;
    struct early_sample start; /* running totals */
} sampler;

/* PAPI has found which counters work, but only the counted thread may read its event sets. So the
 * events are opened again here, as a group that any thread can read. */
static void open_events(void)
{
    static const struct {
        enum counter counter;
        uint64_t config;
    } wanted[EVENT_COUNT] = {{COUNTER_INSTRUCTIONS, PERF_COUNT_HW_INSTRUCTIONS},
                             {COUNTER_CYCLES, PERF_COUNT_HW_CPU_CYCLES},
                             {COUNTER_LLC_MISSES, PERF_COUNT_HW_CACHE_MISSES}};
    for (int i = 0; i < EVENT_COUNT && counter_works(wanted[i].counter); i++) {
        int fd = counter_open(wanted[i].config, i > 0 ? sampler.events[0] : -1);
        if (fd < 0)
            return;
        sampler.events[sampler.event_count++] = fd;
    }
}

static void close_events(void)
{
    while (sampler.event_count > 0)
        close(sampler.events[--sampler.event_count]);
}

/* Faults and switches are the whole process's, since a rank is as late as its slowest thread. */
static struct early_sample read_totals(int64_t now_ns)
{
    struct rusage usage = {0};
    struct {
        int64_t count, enabled_ns, running_ns, values[EVENT_COUNT];
    } group = {0};
    getrusage(RUSAGE_SELF, &usage);
    if (sampler.event_count > EVENT_CYCLES && read(sampler.events[0], &group, sizeof group) < 0)
        memset(&group, 0, sizeof group);
    /* There are too few counters. Give these up, so that the other users keep theirs all the time.
     */
    if (group.running_ns < group.enabled_ns * 9 / 10) {
        close_events();
        memset(&group, 0, sizeof group);
    }
    return (struct early_sample){.wall_ns = now_ns,
                                 .cpu_ns = clock_read_ns(sampler.cpu_clock),
                                 .faults = usage.ru_minflt + usage.ru_majflt,
                                 .preemptions = usage.ru_nivcsw,
                                 .blocks = usage.ru_nvcsw,
                                 .instructions = group.values[EVENT_INSTRUCTIONS],
                                 .cycles = group.values[EVENT_CYCLES],
                                 .cache_misses = group.values[EVENT_MISSES],
                                 .kernel_ns = usage.ru_stime.tv_sec * SECOND_NS +
                                              usage.ru_stime.tv_usec * 1000};
}

static void *watch(void *context)
{
    (void)context;
    request_slice(SHORTEST_SLICE_NS);
    uint64_t expirations;
    while (TEMP_FAILURE_RETRY(read(sampler.timer, &expirations, sizeof expirations)) > 0 &&
           !sampler.stopping)
        sampler.due();
    return NULL;
}

static void set_timer(int64_t at_ns)
{
    struct itimerspec once = {.it_value = timespec_of(at_ns)};
    timerfd_settime(sampler.timer, TFD_TIMER_ABSTIME, &once, NULL);
}

static void start(void (*due)(void))
{
    sampler.due = due;
    pthread_getcpuclockid(pthread_self(), &sampler.cpu_clock);
    sampler.timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    int cause =
        sampler.timer < 0 ? errno : thread_start(&sampler.thread, "weft-sampler", watch, NULL);
    sampler.state = cause == 0 ? RUNNING : OFF;
    if (cause == 0) {
        open_events();
        return;
    }
    notes_add(
        "criticality is predicted from history alone: failed to start the sampling thread: %s",
        strerror(cause));
    if (sampler.timer >= 0)
        close(sampler.timer);
}

void phase_sampler_schedule(int64_t start_ns, int64_t delay_ns, void (*due)(void))
{
    if (sampler.state == UNSTARTED)
        start(due);
    if (sampler.state != RUNNING)
        return;
    sampler.start = read_totals(start_ns);
    set_timer(start_ns + delay_ns);
}

struct early_sample phase_sampler_read(void)
{
    struct early_sample now = read_totals(clock_monotonic_ns());
    const struct early_sample *then = &sampler.start;
    return (struct early_sample){.wall_ns = now.wall_ns - then->wall_ns,
                                 .cpu_ns = now.cpu_ns - then->cpu_ns,
                                 .faults = now.faults - then->faults,
                                 .preemptions = now.preemptions - then->preemptions,
                                 .blocks = now.blocks - then->blocks,
                                 .instructions = MAX(now.instructions - then->instructions, 0),
                                 .cycles = MAX(now.cycles - then->cycles, 0),
                                 .cache_misses = MAX(now.cache_misses - then->cache_misses, 0),
                                 .kernel_ns = now.kernel_ns - then->kernel_ns};
}

void phase_sampler_stop(void)
{
    if (sampler.state == RUNNING) {
        sampler.stopping = true;
        set_timer(1);
        pthread_join(sampler.thread, NULL);
        close(sampler.timer);
        close_events();
    }
    sampler.state = OFF;
}
