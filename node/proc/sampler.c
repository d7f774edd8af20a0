#include "node/proc/sampler.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/util/array.h"
#include "node/proc/codemap.h"
#include "node/sysfs/sysfs.h"

/* Primes, so as not to synchronise with a loop. Each gives a few thousand samples a second. */
#define PERIOD_INSTRUCTIONS 500009
#define PERIOD_NS 249989
#define SPARSE_FACTOR 7
#define FASTEST_INSTRUCTIONS_PER_S UINT64_C(20000000000)
#define RING_BYTES ((size_t)128 * 1024)

struct ring {
    int fd;
    uint64_t period; /* 0 until sampler_set_mode() sets it */
    struct perf_event_mmap_page *page;
    enum code_kind last_kind; /* CODE_EITHER counts as the last other kind */
};

struct watched {
    pid_t pid;
    struct codemap map;
};

struct sampler {
    enum sampler_event event;
    uint64_t dense_factor;
    struct sampler_count count;
    struct watched *watched; /* in ascending order of pids */
    size_t watched_count;
    size_t ring_count;
    struct ring rings[];
};

static size_t mapping_bytes(void)
{
    return (size_t)sysconf(_SC_PAGESIZE) + RING_BYTES;
}

static uint64_t period_of(enum sampler_event event)
{
    return event == SAMPLER_INSTRUCTIONS ? PERIOD_INSTRUCTIONS : PERIOD_NS;
}

static int open_event(enum sampler_event event, pid_t pid, int cpu, struct errmsg *err)
{
    bool hardware = event == SAMPLER_INSTRUCTIONS;
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = hardware ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE,
        .config = hardware ? PERF_COUNT_HW_INSTRUCTIONS : PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = period_of(event),
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID,
        .disabled = pid != 0,
        /* Otherwise a job's own pinned counters would take its turns, and nothing would show that.
         */
        .pinned = hardware,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
    int fd = (int)syscall(SYS_perf_event_open, &attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return error_set(err, "cannot sample %s: %s", hardware ? "instructions" : "CPU time",
                         errno == ENOENT ? "this machine has no such counter" : strerror(errno));
    return fd;
}

int sampler_probe(enum sampler_event event, struct errmsg *err)
{
    int fd = open_event(event, 0, -1, err);
    if (fd < 0)
        return -1;
    for (volatile int i = 0; i < 100000; i++)
        continue;
    uint64_t count = 0;
    bool counted = read(fd, &count, sizeof count) == sizeof count && count > 0;
    close(fd);
    if (!counted)
        return error_set(err, "the counter opens, but does not count");

    cpu_set_t first_cpu = {0};
    CPU_SET(0, &first_cpu);
    struct sampler *sampler = sampler_create(event, &first_cpu, sizeof first_cpu, err);
    int status = sampler ? 0 : -1;
    sampler_destroy(sampler);
    return status;
}

static int open_ring(struct ring *ring, enum sampler_event event, int cpu, struct errmsg *err)
{
    ring->fd = open_event(event, -1, cpu, err);
    if (ring->fd < 0)
        return error_wrap(err, "CPU %d", cpu);
    ring->page = mmap(NULL, mapping_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
    if (ring->page != MAP_FAILED)
        return 0;
    error_format(err, "failed to map the samples of CPU %d: %s", cpu, strerror(errno));
    close(ring->fd);
    return -1;
}

/* The kernel lowers its limit on samples by itself, and a core that exceeds it leaves a gap. */
static uint64_t choose_dense_factor(enum sampler_event event)
{
    uint64_t limit = 0;
    if (event != SAMPLER_INSTRUCTIONS ||
        sysfs_number(&limit, "/proc/sys/kernel/perf_event_max_sample_rate") < 0 || limit == 0)
        return 1;
    return MIN(1 + FASTEST_INSTRUCTIONS_PER_S / PERIOD_INSTRUCTIONS / limit, SPARSE_FACTOR);
}

struct sampler *sampler_create(enum sampler_event event, const cpu_set_t *cpus, size_t set_bytes,
                               struct errmsg *err)
{
    size_t cpu_count = (size_t)CPU_COUNT_S(set_bytes, cpus);
    struct sampler *sampler = calloc(1, sizeof *sampler + cpu_count * sizeof *sampler->rings);
    if (!sampler) {
        error_format(err, "failed to sample %zu CPUs: out of memory", cpu_count);
        return NULL;
    }
    sampler->event = event;
    sampler->dense_factor = choose_dense_factor(event);
    for (int cpu = 0; sampler->ring_count < cpu_count; cpu++) {
        if (!CPU_ISSET_S(cpu, set_bytes, cpus))
            continue;
        if (open_ring(&sampler->rings[sampler->ring_count], event, cpu, err) < 0) {
            sampler_destroy(sampler);
            return NULL;
        }
        sampler->ring_count++;
    }
    return sampler;
}

void sampler_destroy(struct sampler *sampler)
{
    if (!sampler)
        return;
    for (size_t i = 0; i < sampler->ring_count; i++) {
        munmap(sampler->rings[i].page, mapping_bytes());
        close(sampler->rings[i].fd);
    }
    free(sampler->watched);
    free(sampler);
}

void sampler_clear_processes(struct sampler *sampler)
{
    sampler->watched_count = 0;
}

/* Both keys and elements begin with the pid. */
static int compare_pids(const void *a, const void *b)
{
    return *(const pid_t *)a - *(const pid_t *)b;
}

int sampler_add_processes(struct sampler *sampler, const struct process_list *list,
                          struct errmsg *err)
{
    struct watched *watched =
        reallocarray(sampler->watched, sampler->watched_count + list->count + 1, sizeof *watched);
    if (!watched)
        return error_set(err, "failed to track %zu processes: out of memory", list->count);
    sampler->watched = watched;
    for (size_t i = 0; i < list->count; i++) {
        int fd = process_open(&list->processes[i], "maps");
        FILE *maps = fd < 0 ? NULL : fdopen(fd, "r");
        if (maps) {
            watched[sampler->watched_count].pid = list->processes[i].pid;
            codemap_read(&watched[sampler->watched_count++].map, maps);
            fclose(maps);
        } else if (fd >= 0) {
            close(fd);
        }
    }
    qsort(watched, sampler->watched_count, sizeof *watched, compare_pids);
    return 0;
}

void sampler_set_mode(struct sampler *sampler, enum sampler_mode mode)
{
    uint64_t period = period_of(sampler->event) *
                      (mode == SAMPLER_SPARSE ? SPARSE_FACTOR : sampler->dense_factor);
    for (struct ring *ring = sampler->rings; ring < sampler->rings + sampler->ring_count; ring++) {
        if (mode != SAMPLER_OFF && period != ring->period &&
            ioctl(ring->fd, PERF_EVENT_IOC_PERIOD, &period) == 0)
            ring->period = period;
        ioctl(ring->fd, mode == SAMPLER_OFF ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE, 0);
    }
}

/* Records are whole 8-byte words, so a record may wrap around the ring but a word never does. */
static void read_word(const struct ring *ring, uint64_t position, void *word)
{
    memcpy(word, (char *)ring->page + ring->page->data_offset + position % RING_BYTES, 8);
}

static void count_sample(struct sampler *sampler, struct ring *ring, uint64_t position)
{
    uint64_t address;
    pid_t process_and_thread[2];
    read_word(ring, position + 8, &address);
    read_word(ring, position + 16, process_and_thread);
    if (sampler->watched_count == 0)
        return;
    const struct watched *watched =
        bsearch(process_and_thread, sampler->watched, sampler->watched_count,
                sizeof *sampler->watched, compare_pids);
    if (!watched)
        return;
    enum code_kind kind = codemap_find(&watched->map, address);
    if (kind != CODE_EITHER)
        ring->last_kind = kind;
    sampler->count.samples += ring->last_kind == CODE_APPLICATION;
}

struct sampler_count sampler_read(struct sampler *sampler)
{
    for (struct ring *ring = sampler->rings; ring < sampler->rings + sampler->ring_count; ring++) {
        uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
        struct perf_event_header header;
        for (uint64_t tail = ring->page->data_tail; tail < head; tail += header.size) {
            read_word(ring, tail, &header);
            if (header.type == PERF_RECORD_SAMPLE)
                count_sample(sampler, ring, tail);
            else if (header.type == PERF_RECORD_LOST || header.type == PERF_RECORD_THROTTLE)
                sampler->count.gaps++;
        }
        /* A pinned event that has lost its counter reads as the end of a file. Reading interrupts
         * its CPU, so only a silent one is asked. */
        uint64_t count;
        if (sampler->event == SAMPLER_INSTRUCTIONS && head == ring->page->data_tail &&
            read(ring->fd, &count, sizeof count) == 0)
            sampler->count.gaps++;
        __atomic_store_n(&ring->page->data_tail, head, __ATOMIC_RELEASE);
    }
    return sampler->count;
}
