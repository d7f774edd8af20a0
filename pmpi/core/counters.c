#include "pmpi/core/counters.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/job/options.h"
#include "common/util/array.h"
#include "model/slack/event_split.h"
#include "pmpi/core/attributes.h"
#include "pmpi/core/clock.h"
#include "pmpi/core/notes.h"
#include "pmpi/core/private_papi.h"
#include "pmpi/core/settings.h"
#include "pmpi/core/world.h"

/* A reading takes a few microseconds once the caches are cold. */
#define READING_INTERVAL_S 0.05

static const char *names[COUNTER_COUNT] = {
    [COUNTER_CPU_NS] = "cpu_s",
    [COUNTER_MINOR_FAULTS] = "minor_faults",
    [COUNTER_MAJOR_FAULTS] = "major_faults",
    [COUNTER_VOLUNTARY_SWITCHES] = "voluntary_switches",
    [COUNTER_INVOLUNTARY_SWITCHES] = "involuntary_switches",
    [COUNTER_INSTRUCTIONS] = "instructions",
    [COUNTER_CYCLES] = "cycles",
    [COUNTER_LLC_MISSES] = "llc_misses",
    [COUNTER_STALL_CYCLES] = "stall_cycles",
};

/* Each counter uses the first of its events that the processor has. */
static const struct {
    enum counter counter;
    const char *event;
} presets[] = {
    {COUNTER_INSTRUCTIONS, "PAPI_TOT_INS"}, {COUNTER_CYCLES, "PAPI_TOT_CYC"},
    {COUNTER_LLC_MISSES, "PAPI_L3_TCM"},    {COUNTER_LLC_MISSES, "perf::CACHE-MISSES"},
    {COUNTER_STALL_CYCLES, "PAPI_RES_STL"}, {COUNTER_STALL_CYCLES, "perf::STALLED-CYCLES-BACKEND"},
};

struct counters {
    uint64_t value[COUNTER_COUNT];
};

static bool works[COUNTER_COUNT];
static enum counter from_papi[COUNTER_COUNT]; /* in the order of PAPI's values */
static int papi_events;
static WEFT_THREAD_LOCAL bool counting;

static struct counters last;
static struct event_split splits[COUNTER_COUNT];
static uint64_t interval_ticks;
static uint64_t last_ticks, last_mpi_ticks;
static uint64_t long_wait_ticks; /* since the last reading */
static bool sampling;            /* that was before a call, and no long wait has ended since */

int counter_open(uint64_t hardware_event, int leader_fd)
{
    struct perf_event_attr event = {.type = PERF_TYPE_HARDWARE,
                                    .size = sizeof event,
                                    .config = hardware_event,
                                    .read_format = PERF_FORMAT_GROUP |
                                                   PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                   PERF_FORMAT_TOTAL_TIME_RUNNING,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1};
    return (int)syscall(SYS_perf_event_open, &event, 0, -1, leader_fd, PERF_FLAG_FD_CLOEXEC);
}

/* Loading PAPI takes milliseconds and megabytes, so ask the kernel first. */
static bool kernel_has_hardware_counters(void)
{
    int fd = counter_open(PERF_COUNT_HW_INSTRUCTIONS, -1);
    if (fd >= 0)
        close(fd);
    return fd >= 0;
}

static bool may_use_hardware(void)
{
    /* The processor has only a few counters, and the application has priority. */
    bool has_papi = dlsym(RTLD_DEFAULT, "PAPI_library_init") != NULL;
    dlerror();
    if (has_papi)
        notes_add("hardware counters disabled: the program uses PAPI itself");
    else if (kernel_has_hardware_counters())
        return true;
    else if (errno == EACCES || errno == EPERM)
        notes_add("hardware counters disabled: the kernel refuses them to this user; they require "
                  "kernel.perf_event_paranoid of at most 2");
    else
        notes_add("hardware counters disabled: the kernel offers none here; only software events "
                  "are counted");
    return false;
}

static int add_event(enum counter counter, const char *event, struct errmsg *err)
{
    if (papi_add(event, err) < 0)
        return -1;
    from_papi[papi_events++] = counter;
    works[counter] = true;
    return 0;
}

static void add_presets(void)
{
    for (size_t i = 0; i < ARRAY_LENGTH(presets); i++)
        if (!works[presets[i].counter])
            add_event(presets[i].counter, presets[i].event, NULL);
}

static void add_named(const char *list)
{
    static char *kept; /* the names stay in use until the report is written */
    char *rest = kept = strdup(list);
    enum counter counter = COUNTER_NAMED;
    for (const char *event; kept && (event = strtok_r(rest, ", ", &rest));) {
        struct errmsg err = {"at most four events can be named"};
        if (counter < COUNTER_COUNT && add_event(counter, event, &err) == 0)
            names[counter++] = event;
        else
            notes_warn("WEFT_COUNTERS: cannot count '%.64s': %s; papi_avail and papi_native_avail "
                       "list the events",
                       event, err.text);
    }
}

static void start_papi(const char *named)
{
    bool hardware = may_use_hardware();
    if (!hardware && !named)
        return;
    struct errmsg err;
    if (papi_open(&err) == 0) {
        /* A virtual machine may list counters that never advance. */
        if (hardware && !papi_counts(presets[0].event)) {
            notes_add("hardware counters disabled: they do not advance here; only software events "
                      "are counted");
            hardware = false;
        }
        if (named)
            add_named(named);
        if (hardware)
            add_presets();
        if (papi_events == 0 || papi_start(&err) == 0)
            return;
    }
    while (papi_events > 0)
        works[from_papi[--papi_events]] = false;
    if (named)
        notes_warn("WEFT_COUNTERS: cannot count events: %s", err.text);
    else
        notes_add("hardware counters disabled: %s", err.text);
}

static void counters_read(struct counters *now)
{
    struct rusage usage;
    int64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    getrusage(RUSAGE_THREAD, &usage);
    *now = last;
    now->value[COUNTER_CPU_NS] = (uint64_t)cpu_ns;
    now->value[COUNTER_MINOR_FAULTS] = (uint64_t)usage.ru_minflt;
    now->value[COUNTER_MAJOR_FAULTS] = (uint64_t)usage.ru_majflt;
    now->value[COUNTER_VOLUNTARY_SWITCHES] = (uint64_t)usage.ru_nvcsw;
    now->value[COUNTER_INVOLUNTARY_SWITCHES] = (uint64_t)usage.ru_nivcsw;

    long long values[COUNTER_COUNT];
    if (papi_events > 0 && papi_read(values))
        for (int i = 0; i < papi_events; i++)
            now->value[from_papi[i]] = (uint64_t)values[i];
}

void counters_start(void)
{
    if (!config.counters.enabled)
        return;
    for (int i = 0; i < COUNTER_INSTRUCTIONS; i++)
        works[i] = true;
    start_papi(config.counters.events);
    /* Waits that sleep differ too much for a sample to stand for them. */
    interval_ticks =
        world.modes & (SLACK_SLEEP | SLACK_LEND) ? 0 : clock_ticks_in(READING_INTERVAL_S);
    counting = true;
    counters_read(&last);
    last_ticks = clock_ticks();
}

void counters_stop(void)
{
    if (counting)
        papi_close();
    counting = false;
}

bool counter_works(enum counter counter)
{
    return works[counter];
}

static struct event_span span_until(uint64_t now_ticks, uint64_t mpi_ticks)
{
    return (struct event_span){.length = now_ticks - MIN(now_ticks, last_ticks),
                               .in_mpi = mpi_ticks - last_mpi_ticks,
                               .in_long_waits = long_wait_ticks};
}

void counters_mark(uint64_t now_ticks, uint64_t mpi_ticks)
{
    if (!counting)
        return;
    struct counters now;
    struct event_span span = span_until(now_ticks, mpi_ticks);
    counters_read(&now);
    for (int i = 0; i < COUNTER_COUNT; i++)
        if (now.value[i] > last.value[i] || (works[i] && event_span_is_sample(&span)))
            event_split_add(&splits[i], &span, now.value[i] - MIN(now.value[i], last.value[i]));
    last = now;
    last_ticks = now_ticks;
    last_mpi_ticks = mpi_ticks;
    long_wait_ticks = 0;
}

void counters_after_phase(uint64_t now_ticks, uint64_t mpi_ticks)
{
    if (!counting || now_ticks - last_ticks < interval_ticks)
        return;
    counters_mark(now_ticks, mpi_ticks);
    sampling = true;
}

void counters_after_wait(uint64_t now_ticks, uint64_t mpi_ticks, uint64_t wait_ticks)
{
    if (!counting)
        return;
    long_wait_ticks += wait_ticks;
    struct event_span span = span_until(now_ticks, mpi_ticks);
    /* The longer interval leaves the next reading to counters_after_phase(), if there are phases.
     */
    if ((sampling && event_span_is_sample(&span)) || wait_ticks >= interval_ticks ||
        span.length >= 2 * interval_ticks)
        counters_mark(now_ticks, mpi_ticks);
    sampling = false;
}

uint64_t counter_in_compute(enum counter counter)
{
    return splits[counter].in_compute;
}

uint64_t counter_in_mpi(enum counter counter)
{
    return splits[counter].in_mpi;
}

static void report_side(struct json_writer *rank, const char *key, bool in_mpi)
{
    json_begin_object(rank, key);
    for (int i = 0; i < COUNTER_COUNT; i++) {
        uint64_t events = in_mpi ? splits[i].in_mpi : splits[i].in_compute;
        if (i == COUNTER_CPU_NS)
            json_write_number(rank, names[i], (double)events / 1e9);
        else if (works[i])
            json_write_integer(rank, names[i], (int64_t)events);
    }
    json_end_object(rank);
}

void counters_report(struct json_writer *rank)
{
    if (!works[COUNTER_CPU_NS])
        return;
    json_begin_object(rank, "counters");
    report_side(rank, "compute", false);
    report_side(rank, "mpi", true);
    json_end_object(rank);
}
