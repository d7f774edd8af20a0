#include "node/power/cpufreq.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/util/array.h"
#include "common/util/parse.h"
#include "node/sysfs/sysfs.h"

#define CPU_DIR "%s/devices/system/cpu/cpu%d"
#define POLICY_FILE CPU_DIR "/cpufreq/%s"
/* A domain's limits are saved in the file cpufreq/ID in the state directory. The file is also the
 * lock, so it is never removed: an empty file means that there is nothing to restore. */
#define SAVED_PREFIX "weft-cpufreq 1 "

/* The kernel's own value for a limit that nobody has set. */
#define NO_LIMIT_KHZ INT32_MAX
#define AMD_USEFUL_FILE "amd_pstate_lowest_nonlinear_freq"

struct limits {
    uint64_t min_khz, max_khz;
};

struct cpufreq_claim {
    struct cpufreq_domain domain;
    char *sysfs;
    int cpu;
    int saved_fd;
    int max_fd;
    struct limits saved;
    bool is_saved;
    uint32_t limit_khz; /* 0 unless lowered */
};

static uint32_t policy_number(const char *sysfs, int cpu, const char *file)
{
    uint64_t number = 0;
    sysfs_number(&number, POLICY_FILE, sysfs, cpu, file);
    return number < UINT32_MAX ? (uint32_t)number : 0;
}

static void read_steps(const char *sysfs, int cpu, struct frequency_range *range)
{
    char text[FREQUENCY_MAX_STEPS * 12];
    if (sysfs_text(text, sizeof text, POLICY_FILE, sysfs, cpu, "scaling_available_frequencies") < 0)
        return;
    unsigned long step_khz;
    for (char *next = text;
         range->step_count < FREQUENCY_MAX_STEPS && (step_khz = strtoul(next, &next, 10)) > 0;)
        range->steps_khz[range->step_count++] = (uint32_t)step_khz;
}

static void read_range(const char *sysfs, int cpu, struct frequency_range *range)
{
    uint32_t min_khz = policy_number(sysfs, cpu, "scaling_min_freq");
    /* amd-pstate goes down to 400 MHz, but below this the voltage no longer falls with it. */
    uint32_t useful_khz = policy_number(sysfs, cpu, AMD_USEFUL_FILE);
    uint32_t third_khz = policy_number(sysfs, cpu, "cpuinfo_max_freq") / 3;

    range->top_khz = policy_number(sysfs, cpu, "scaling_max_freq");
    range->floor_khz = MAX(min_khz, useful_khz ? useful_khz : third_khz);
    /* Drivers report 20 us or nothing, whatever the truth is. */
    range->latency_ns = FREQUENCY_ASSUMED_LATENCY_NS;
    read_steps(sysfs, cpu, range);
    range->floor_khz = frequency_at_least(range, 0);
}

static void add_core(const char *sysfs, int cpu, hwloc_bitmap_t cpus)
{
    char text[256];
    hwloc_bitmap_t siblings = hwloc_bitmap_alloc();
    if (siblings &&
        sysfs_text(text, sizeof text, CPU_DIR "/topology/thread_siblings_list", sysfs, cpu) == 0 &&
        hwloc_bitmap_list_sscanf(siblings, text) == 0)
        hwloc_bitmap_or(cpus, cpus, siblings);
    hwloc_bitmap_set(cpus, (unsigned)cpu);
    hwloc_bitmap_free(siblings);
}

int cpufreq_describe(const char *sysfs, int cpu, struct cpufreq_domain *domain, hwloc_bitmap_t cpus,
                     struct errmsg *err)
{
    char members[4096];
    *domain = (struct cpufreq_domain){0};
    if (sysfs_text(members, sizeof members, POLICY_FILE, sysfs, cpu, "affected_cpus") < 0)
        return error_set(err, "CPU %d has no cpufreq driver", cpu);
    domain->id = (int)policy_number(sysfs, cpu, "related_cpus");
    sysfs_text(domain->driver, sizeof domain->driver, POLICY_FILE, sysfs, cpu, "scaling_driver");
    sysfs_text(domain->governor, sizeof domain->governor, POLICY_FILE, sysfs, cpu,
               "scaling_governor");
    read_range(sysfs, cpu, &domain->range);
    if (domain->range.floor_khz == 0)
        return error_set(err, "failed to read the frequency limits of CPU %d", cpu);
    if (!cpus)
        return 0;

    hwloc_bitmap_zero(cpus);
    for (char *next = members, *end;; next = end) {
        long member = strtol(next, &end, 10);
        if (end == next)
            return 0;
        add_core(sysfs, (int)member, cpus);
    }
}

bool cpufreq_turbo_is_off(const char *sysfs)
{
    uint64_t no_turbo = 0, boost = 1;
    sysfs_number(&no_turbo, "%s/devices/system/cpu/intel_pstate/no_turbo", sysfs);
    sysfs_number(&boost, "%s/devices/system/cpu/cpufreq/boost", sysfs);
    return no_turbo || !boost;
}

/* While turbo is off. Not every kernel lowers cpuinfo_max_freq then. */
static uint32_t non_turbo_khz(const char *sysfs, int cpu)
{
    uint32_t base_khz = policy_number(sysfs, cpu, "base_frequency");
    return base_khz ? base_khz : policy_number(sysfs, cpu, "cpuinfo_max_freq");
}

/* acpi-cpufreq reports its highest step as the firmware's limit when there is none. */
static bool is_highest_step(const char *sysfs, int cpu, uint32_t freq_khz)
{
    return freq_khz == policy_number(sysfs, cpu, "scaling_available_frequencies");
}

static bool is_cooling(const char *sysfs)
{
    char pattern[PATH_MAX], type[32];
    glob_t devices = {0};
    bool cooling = false;
    snprintf(pattern, sizeof pattern, "%s/class/thermal/cooling_device*", sysfs);
    glob(pattern, GLOB_NOSORT, NULL, &devices);
    for (size_t i = 0; !cooling && i < devices.gl_pathc; i++) {
        uint64_t state = 0;
        if (sysfs_text(type, sizeof type, "%s/type", devices.gl_pathv[i]) == 0 &&
            (strcmp(type, "Processor") == 0 || strstr(type, "cpufreq")))
            sysfs_number(&state, "%s/cur_state", devices.gl_pathv[i]);
        cooling = state > 0;
    }
    globfree(&devices);
    return cooling;
}

/* scaling_max_freq shows the lowest of all limits, and not what was written to it. Writing back a
 * limit that came from elsewhere would make that permanent. */
static int find_written_limit(const char *sysfs, int cpu, uint32_t shown_khz, uint64_t *written_khz,
                              struct errmsg *err)
{
    uint32_t bios_khz = policy_number(sysfs, cpu, "bios_limit");
    *written_khz = shown_khz;
    if (cpufreq_turbo_is_off(sysfs) && shown_khz >= non_turbo_khz(sysfs, cpu))
        *written_khz = NO_LIMIT_KHZ;
    else if (shown_khz < policy_number(sysfs, cpu, "cpuinfo_max_freq") &&
             ((bios_khz && bios_khz <= shown_khz && !is_highest_step(sysfs, cpu, shown_khz)) ||
              is_cooling(sysfs)))
        return error_set(err, "CPU %d is under a thermal or firmware cap", cpu);
    return 0;
}

static int write_limit(const char *sysfs, int cpu, const char *file, uint64_t freq_khz,
                       struct errmsg *err)
{
    int fd = sysfs_open(O_WRONLY, POLICY_FILE, sysfs, cpu, file);
    int status = fd < 0 ? -1 : sysfs_write_number(fd, freq_khz);
    if (status < 0)
        error_format(err, "failed to restore %s of CPU %d: %s", file, cpu, strerror(errno));
    if (fd >= 0)
        close(fd);
    return status;
}

/* The kernel applies a limit asynchronously. Under a thermal cap, the value may never appear. */
static void await_limit(const char *sysfs, int cpu, uint64_t least_khz, uint64_t most_khz)
{
    for (int i = 0; i < 200; i++) {
        uint32_t shown_khz = policy_number(sysfs, cpu, "scaling_max_freq");
        if (shown_khz >= least_khz && shown_khz <= most_khz)
            return;
        usleep(500);
    }
}

static int restore_limits(const char *sysfs, int cpu, struct limits saved, struct errmsg *err)
{
    uint64_t expected_khz =
        saved.max_khz < NO_LIMIT_KHZ ? saved.max_khz : non_turbo_khz(sysfs, cpu);
    /* The maximum cannot go below the minimum. In any other case, do not change the minimum. */
    int status = 0;
    if (policy_number(sysfs, cpu, "scaling_min_freq") > saved.max_khz)
        status = write_limit(sysfs, cpu, "scaling_min_freq", saved.min_khz, err);
    /* Some versions of amd-pstate apply each limit only when it is changed again. */
    if (policy_number(sysfs, cpu, AMD_USEFUL_FILE) &&
        write_limit(sysfs, cpu, "scaling_max_freq", expected_khz - 1, NULL) == 0)
        await_limit(sysfs, cpu, expected_khz - 1, expected_khz - 1);
    if (write_limit(sysfs, cpu, "scaling_max_freq", saved.max_khz, err) < 0)
        return -1;
    /* The next owner must not save the old limit. */
    await_limit(sysfs, cpu, expected_khz, UINT64_MAX);
    return status;
}

/* Returns 1 if the file held limits, which are restored; 0 if it was empty; or -1. */
static int restore_from_file(const char *sysfs, int cpu, int saved_fd, struct errmsg *err)
{
    char text[80] = "";
    if (pread(saved_fd, text, sizeof text - 1, 0) == 0)
        return 0;
    char *end = text + strlen(SAVED_PREFIX);
    struct limits saved;
    saved.min_khz = strtoull(end, &end, 10);
    saved.max_khz = strtoull(end, &end, 10);
    if (strncmp(text, SAVED_PREFIX, strlen(SAVED_PREFIX)) != 0 || *end != '\n' ||
        saved.max_khz == 0)
        return error_set(err,
                         "the saved frequency limits of CPU %d are damaged or from a newer Weft; "
                         "check its scaling_max_freq, then empty its file under cpufreq/ in the "
                         "state directory",
                         cpu);
    if (restore_limits(sysfs, cpu, saved, err) < 0)
        return -1;
    if (ftruncate(saved_fd, 0) < 0)
        return error_set(err, "failed to clear the saved limits of CPU %d: %s", cpu,
                         strerror(errno));
    return 1;
}

static int lock_saved_file(const char *state_dir, int id, struct errmsg *err)
{
    int fd = sysfs_open(O_RDWR | O_CREAT | O_NOFOLLOW, "%s/cpufreq/%d", state_dir, id);
    if (fd < 0)
        return error_set(err, "failed to open %s/cpufreq/%d: %s", state_dir, id, strerror(errno));
    if (flock(fd, LOCK_EX | LOCK_NB) < 0) {
        close(fd);
        errno = EBUSY;
        return error_set(err, "another step controls the frequency of CPU %d", id);
    }
    return fd;
}

static int make_saved_dir(const char *state_dir, struct errmsg *err)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/cpufreq", state_dir);
    if (mkdir(path, 0700) < 0 && errno != EEXIST)
        return error_set(err, "failed to create %s: %s", path, strerror(errno));
    return 0;
}

static int acquire(struct cpufreq_claim *claim, const char *state_dir, struct errmsg *err)
{
    const char *sysfs = claim->sysfs;
    int cpu = claim->cpu;
    if (cpufreq_describe(sysfs, cpu, &claim->domain, NULL, err) < 0 ||
        make_saved_dir(state_dir, err) < 0 ||
        (claim->saved_fd = lock_saved_file(state_dir, claim->domain.id, err)) < 0 ||
        restore_from_file(sysfs, cpu, claim->saved_fd, err) < 0 ||
        cpufreq_describe(sysfs, cpu, &claim->domain, NULL, err) < 0)
        return -1;

    claim->max_fd = sysfs_open(O_WRONLY, POLICY_FILE, sysfs, cpu, "scaling_max_freq");
    if (claim->max_fd < 0)
        return error_set(err, "failed to set the frequency of CPU %d: %s", cpu, strerror(errno));
    claim->saved.min_khz = policy_number(sysfs, cpu, "scaling_min_freq");
    return find_written_limit(sysfs, cpu, claim->domain.range.top_khz, &claim->saved.max_khz, err);
}

static int save_limits(struct cpufreq_claim *claim, struct errmsg *err)
{
    if (!claim->is_saved && dprintf(claim->saved_fd, SAVED_PREFIX "%" PRIu64 " %" PRIu64 "\n",
                                    claim->saved.min_khz, claim->saved.max_khz) < 0)
        return error_set(err, "failed to save the limits of CPU %d: %s", claim->cpu,
                         strerror(errno));
    claim->is_saved = true;
    return 0;
}

static void claim_free(struct cpufreq_claim *claim)
{
    int cause = errno;
    if (claim->max_fd >= 0)
        close(claim->max_fd);
    if (claim->saved_fd >= 0)
        close(claim->saved_fd);
    free(claim->sysfs);
    free(claim);
    errno = cause;
}

struct cpufreq_claim *cpufreq_claim(const struct cpufreq_paths *paths, int cpu, struct errmsg *err)
{
    error_format(err, "out of memory");
    struct cpufreq_claim *claim = malloc(sizeof *claim);
    if (!claim)
        return NULL;
    *claim = (struct cpufreq_claim){
        .sysfs = strdup(paths->sysfs), .cpu = cpu, .saved_fd = -1, .max_fd = -1};
    errno = 0;
    if (!claim->sysfs || acquire(claim, paths->state_dir, err) < 0) {
        claim_free(claim);
        return NULL;
    }
    return claim;
}

void cpufreq_calibrate(struct cpufreq_claim *claim, const struct calibration *calibration)
{
    calibration_apply(calibration, &claim->domain.range);
}

const struct cpufreq_domain *cpufreq_claimed(const struct cpufreq_claim *claim)
{
    return &claim->domain;
}

int cpufreq_limit(struct cpufreq_claim *claim, uint32_t freq_khz, struct errmsg *err)
{
    const struct frequency_range *range = &claim->domain.range;
    freq_khz = freq_khz ? frequency_at_least(range, freq_khz) : range->top_khz;
    if (freq_khz == range->top_khz)
        freq_khz = 0;
    if (freq_khz == claim->limit_khz)
        return 0;
    if (save_limits(claim, err) < 0)
        return -1;
    if (sysfs_write_number(claim->max_fd, freq_khz ? freq_khz : claim->saved.max_khz) < 0)
        return error_set(err, "failed to set the frequency of CPU %d: %s", claim->cpu,
                         strerror(errno));
    claim->limit_khz = freq_khz;
    return 0;
}

uint32_t cpufreq_current_khz(const struct cpufreq_claim *claim)
{
    return policy_number(claim->sysfs, claim->cpu, "scaling_cur_freq");
}

int cpufreq_release(struct cpufreq_claim *claim, struct errmsg *err)
{
    if (!claim)
        return 0;
    int status = restore_from_file(claim->sysfs, claim->cpu, claim->saved_fd, err);
    /* A forked child may share the lock until it calls exec. */
    flock(claim->saved_fd, LOCK_UN);
    claim_free(claim);
    return status < 0 ? -1 : 0;
}

int cpufreq_recover(const struct cpufreq_paths *paths, struct errmsg *err)
{
    int dir_fd = sysfs_open(O_DIRECTORY, "%s/cpufreq", paths->state_dir);
    if (dir_fd < 0 && errno == ENOENT)
        return 0;
    DIR *dir = dir_fd < 0 ? NULL : fdopendir(dir_fd);
    if (!dir) {
        error_format(err, "failed to read %s/cpufreq: %s", paths->state_dir, strerror(errno));
        if (dir_fd >= 0)
            close(dir_fd);
        return -1;
    }

    int restored = 0;
    bool failed = false;
    for (const struct dirent *entry; (entry = readdir(dir));) {
        long id;
        struct stat file;
        /* Locking an empty file could make the claim fail for a step that is starting. */
        if (parse_long(entry->d_name, 0, INT32_MAX, &id, NULL) < 0 ||
            fstatat(dir_fd, entry->d_name, &file, 0) < 0 || file.st_size == 0)
            continue;
        int fd = lock_saved_file(paths->state_dir, (int)id, NULL);
        if (fd < 0)
            continue;
        int status = restore_from_file(paths->sysfs, (int)id, fd, err);
        close(fd);
        failed |= status < 0;
        restored += status > 0;
    }
    closedir(dir);
    return failed ? -1 : restored;
}
