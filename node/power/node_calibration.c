#include "node/power/node_calibration.h"

#include <fcntl.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "common/util/cpu_limit.h"
#include "common/util/spin.h"
#include "common/util/thread.h"
#include "common/util/vector.h"
#include "node/sysfs/sysfs.h"

#define FILE_NAME "%s/calibration"
#define MARKER "weft-calibration 1"
#define LINE_BYTES 256

struct worker {
    pthread_t thread;
    bool started;
    int cpu;
    struct measurement *measurement;
};

struct measurement {
    /* Sibling threads may have a policy each, and the core runs at the highest limit. */
    VECTOR(struct cpufreq_claim *) claims;
    atomic_bool done;
    struct calibration result;
};

/* The start of the kept line. Returns its length, or -1. */
static int describe_setup(const char *sysfs, int cpu, char line[LINE_BYTES])
{
    struct cpufreq_domain domain;
    if (cpufreq_describe(sysfs, cpu, &domain, NULL, NULL) < 0)
        return -1;
    return snprintf(line, LINE_BYTES, MARKER " driver=%s governor=%s turbo=%d ", domain.driver,
                    domain.governor, !cpufreq_turbo_is_off(sysfs));
}

bool node_calibration_read(const struct cpufreq_paths *paths, int cpu,
                           struct calibration *calibration, int *busy_cpus)
{
    char setup[LINE_BYTES], line[LINE_BYTES];
    int length = describe_setup(paths->sysfs, cpu, setup);
    *calibration = (struct calibration){LIMIT_UNMEASURED, FREQUENCY_ASSUMED_LATENCY_NS, 0};
    if (length < 0 || sysfs_text(line, sizeof line, FILE_NAME, paths->state_dir) < 0 ||
        strncmp(line, setup, (size_t)length) != 0)
        return false;
    char *next = line + length;
    const char *effect = strsep(&next, " ");
    for (enum limit_effect each = 0; next && each < LIMIT_EFFECT_COUNT; each++) {
        if (strcmp(effect, limit_effect_names[each]) != 0)
            continue;
        calibration->effect = each;
        calibration->latency_ns = (uint32_t)strtoul(next, &next, 10);
        calibration->busy_khz = (uint32_t)strtoul(next, &next, 10);
        if (busy_cpus)
            *busy_cpus = (int)strtol(next, NULL, 10);
        return true;
    }
    return false;
}

/* One write, so that a reader sees the whole line or none. */
static void keep(const struct cpufreq_paths *paths, int cpu, struct calibration result,
                 int busy_cpus)
{
    char setup[LINE_BYTES];
    if (describe_setup(paths->sysfs, cpu, setup) < 0)
        return;
    int fd = sysfs_open(O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, FILE_NAME, paths->state_dir);
    if (fd < 0)
        return;
    fchmod(fd, 0644);
    dprintf(fd, "%s%s %u %u %d\n", setup, limit_effect_names[result.effect], result.latency_ns,
            result.busy_khz, busy_cpus);
    close(fd);
}

static int set_limit(void *context, bool lowered)
{
    const struct measurement *measurement = context;
    for (size_t i = 0; i < measurement->claims.count; i++) {
        struct cpufreq_claim *claim = measurement->claims.items[i];
        if (cpufreq_limit(claim, lowered ? cpufreq_claimed(claim)->range.floor_khz : 0, NULL) < 0)
            return -1;
    }
    return 0;
}

static double measure_speed(void *context, int64_t ns)
{
    (void)context;
    int64_t start_ns = clock_monotonic_ns(), elapsed_ns, pieces = 0;
    do {
        spin_briefly();
        pieces++;
    } while ((elapsed_ns = clock_monotonic_ns() - start_ns) < ns);
    return (double)pieces / (double)elapsed_ns;
}

static bool bind_to(int cpu)
{
    cpu_set_t only[MAX_CPUS / CPU_SETSIZE] = {0};
    CPU_SET_S((size_t)cpu, sizeof only, only);
    return sched_setaffinity(0, sizeof only, only) == 0;
}

static void *keep_busy(void *context)
{
    const struct worker *worker = context;
    if (bind_to(worker->cpu))
        while (!worker->measurement->done)
            spin_briefly();
    return NULL;
}

static void *measure(void *context)
{
    const struct worker *worker = context;
    struct measurement *measurement = worker->measurement;
    if (bind_to(worker->cpu))
        measurement->result =
            calibration_measure(&(struct calibrated_core){set_limit, measure_speed, measurement},
                                cpufreq_claimed(measurement->claims.items[0])->range.floor_khz);
    return NULL;
}

static bool claim_all(struct measurement *measurement, const struct cpufreq_paths *paths,
                      hwloc_const_bitmap_t cpus)
{
    for (int cpu = -1; (cpu = hwloc_bitmap_next(cpus, cpu)) >= 0;) {
        struct cpufreq_domain domain;
        if (cpufreq_describe(paths->sysfs, cpu, &domain, NULL, NULL) < 0)
            return false;
        if (domain.id != cpu)
            continue;
        struct cpufreq_claim *claim = cpufreq_claim(paths, cpu, NULL);
        if (!claim || !vector_push(&measurement->claims, claim)) {
            cpufreq_release(claim, NULL);
            return false;
        }
    }
    return measurement->claims.count > 0;
}

static void run_workers(struct measurement *measurement, int cpu, hwloc_const_bitmap_t others)
{
    int count = 1 + hwloc_bitmap_weight(others);
    struct worker *workers = calloc((size_t)count, sizeof *workers);
    for (int i = count - 1, other = -1; workers && i >= 0; i--) {
        other = i > 0 ? hwloc_bitmap_next(others, other) : cpu;
        workers[i] = (struct worker){.cpu = other, .measurement = measurement};
        workers[i].started = thread_start(&workers[i].thread, "weft-calibrate",
                                          i > 0 ? keep_busy : measure, &workers[i]) == 0;
    }
    for (int i = 0; workers && i < count; i++) {
        if (workers[i].started)
            pthread_join(workers[i].thread, NULL);
        measurement->done = true;
    }
    free(workers);
}

static void measure_on(const struct cpufreq_paths *paths, hwloc_const_bitmap_t cpus,
                       struct measurement *measurement)
{
    int cpu = hwloc_bitmap_first(cpus);
    struct cpufreq_domain domain;
    hwloc_bitmap_t others = hwloc_bitmap_alloc();
    if (others && cpufreq_describe(paths->sysfs, cpu, &domain, others, NULL) == 0 &&
        hwloc_bitmap_isincluded(others, cpus) && claim_all(measurement, paths, others)) {
        hwloc_bitmap_andnot(others, cpus, others);
        run_workers(measurement, cpu, others);
    }
    for (size_t i = 0; i < measurement->claims.count; i++)
        cpufreq_release(measurement->claims.items[i], NULL);
    free(measurement->claims.items);
    hwloc_bitmap_free(others);
}

struct calibration node_calibration_get(const struct cpufreq_paths *paths,
                                        hwloc_const_bitmap_t cpus)
{
    struct calibration kept;
    int cpu = hwloc_bitmap_first(cpus), busy_cpus = 0;
    if (node_calibration_read(paths, cpu, &kept, &busy_cpus) &&
        hwloc_bitmap_weight(cpus) <= 2 * busy_cpus)
        return kept;
    struct measurement measurement = {.result.effect = LIMIT_UNMEASURED};
    measure_on(paths, cpus, &measurement);
    if (measurement.result.effect == LIMIT_UNMEASURED)
        return kept;
    keep(paths, cpu, measurement.result, hwloc_bitmap_weight(cpus));
    return measurement.result;
}
