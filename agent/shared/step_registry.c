#include "agent/shared/step_registry.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/util/array.h"

/* "WeftBG" and the version of the format. */
#define STEP_RECORD_FORMAT 0x5765667442470001ULL

struct file_name {
    char text[STEP_RECORD_NAME_SIZE + 8];
};

static int open_directory(int parent_fd, const char *name)
{
    if (mkdirat(parent_fd, name, 0700) < 0 && errno != EEXIST)
        return -1;
    return openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

int step_registry_open(struct step_registry *registry, const char *state_dir, struct errmsg *err)
{
    registry->steps_fd = registry->usage_fd = -1;
    snprintf(registry->path, sizeof registry->path, "%s/sharing", state_dir);
    if ((registry->dir_fd = open_directory(AT_FDCWD, registry->path)) >= 0 &&
        (registry->steps_fd = open_directory(registry->dir_fd, "steps")) >= 0 &&
        (registry->usage_fd = open_directory(registry->dir_fd, "accounts")) >= 0)
        return 0;
    error_format(err, "failed to open %s: %s", registry->path, strerror(errno));
    step_registry_close(registry);
    return -1;
}

void step_registry_close(struct step_registry *registry)
{
    int *fds[] = {&registry->dir_fd, &registry->steps_fd, &registry->usage_fd};
    for (size_t i = 0; i < ARRAY_LENGTH(fds); i++) {
        if (*fds[i] >= 0)
            close(*fds[i]);
        *fds[i] = -1;
    }
}

int step_registry_lock_agent(const struct step_registry *registry)
{
    int fd = openat(registry->dir_fd, "agent.pid", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0 || flock(fd, LOCK_EX) < 0 || ftruncate(fd, 0) < 0)
        return -1;
    return dprintf(fd, "%d\n", (int)getpid()) < 0 ? -1 : 0;
}

bool step_registry_has_agent(const struct step_registry *registry)
{
    int fd = openat(registry->dir_fd, "agent.pid", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    /* Unlock explicitly, since a task that is being forked may hold a copy of the descriptor. */
    bool locked = flock(fd, LOCK_SH | LOCK_NB) < 0;
    flock(fd, LOCK_UN);
    close(fd);
    return locked;
}

int step_registry_probe_agent(const char *state_dir)
{
    struct step_registry registry;
    snprintf(registry.path, sizeof registry.path, "%s/sharing", state_dir);
    if ((registry.dir_fd = open(registry.path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return errno == ENOENT ? 0 : -1;
    bool has_agent = step_registry_has_agent(&registry);
    close(registry.dir_fd);
    return has_agent;
}

/* Replaces a file atomically, already locked, and returns its descriptor. Nothing here has to
 * survive a crash of the node, so it is not synced. */
static int write_locked_file(const struct step_registry *registry, int dir_fd, const char *name,
                             const void *content, size_t size)
{
    struct file_name temporary;
    snprintf(temporary.text, sizeof temporary.text, "%s.new", name);
    int fd = openat(registry->dir_fd, temporary.text, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0)
        return -1;
    errno = ENOSPC; /* for a short write */
    if (write(fd, content, size) == (ssize_t)size && flock(fd, LOCK_EX | LOCK_NB) == 0 &&
        renameat(registry->dir_fd, temporary.text, dir_fd, name) == 0)
        return fd;
    int cause = errno;
    unlinkat(registry->dir_fd, temporary.text, 0);
    close(fd);
    errno = cause;
    return -1;
}

static int map_record(const struct step_registry *registry, struct mapped_record *mapped,
                      struct errmsg *err)
{
    struct stat status;
    void *map = MAP_FAILED;
    if (mapped->fd >= 0 && fstat(mapped->fd, &status) == 0)
        map = mmap(NULL, sizeof *mapped->record, PROT_READ | PROT_WRITE, MAP_SHARED, mapped->fd, 0);
    mapped->record = map == MAP_FAILED ? NULL : map;
    if (mapped->record && status.st_size == sizeof *mapped->record &&
        mapped->record->format == STEP_RECORD_FORMAT)
        return 0;
    error_format(err, "failed to open %s/steps/%s: %s", registry->path, mapped->name,
                 mapped->record ? "its format is from another release" : strerror(errno));
    step_record_close(mapped);
    return -1;
}

int step_record_create(const struct step_registry *registry, const struct step_record *record,
                       struct mapped_record *mapped, struct errmsg *err)
{
    struct step_record copy = *record;
    copy.format = STEP_RECORD_FORMAT;
    snprintf(mapped->name, sizeof mapped->name, "%" PRIu32 ".%" PRIu32, copy.job_id, copy.step_id);
    mapped->fd = write_locked_file(registry, registry->steps_fd, mapped->name, &copy, sizeof copy);
    return map_record(registry, mapped, err);
}

int step_record_open(const struct step_registry *registry, const char *name,
                     struct mapped_record *mapped, struct errmsg *err)
{
    snprintf(mapped->name, sizeof mapped->name, "%.*s", STEP_RECORD_NAME_SIZE - 1, name);
    mapped->fd = openat(registry->steps_fd, mapped->name, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    return map_record(registry, mapped, err);
}

static bool is_registered(const struct mapped_record *mapped)
{
    struct stat status;
    return fstat(mapped->fd, &status) == 0 && status.st_nlink > 0;
}

bool step_record_is_stale(const struct mapped_record *mapped)
{
    return !is_registered(mapped) || flock(mapped->fd, LOCK_SH | LOCK_NB) == 0;
}

void step_record_remove(const struct step_registry *registry, const struct mapped_record *mapped)
{
    /* If it is already gone, the name may belong to the new record of a requeued job. */
    if (is_registered(mapped))
        unlinkat(registry->steps_fd, mapped->name, 0);
}

void step_record_close(struct mapped_record *mapped)
{
    if (mapped->record)
        munmap(mapped->record, sizeof *mapped->record);
    if (mapped->fd >= 0)
        close(mapped->fd);
    mapped->record = NULL;
    mapped->fd = -1;
}

bool step_registry_has_job(const char *state_dir, uint32_t job_id)
{
    char pattern[PATH_MAX + 64];
    snprintf(pattern, sizeof pattern, "%s/sharing/steps/%" PRIu32 ".*", state_dir, job_id);
    glob_t found = {0};
    bool known = glob(pattern, GLOB_NOSORT, NULL, &found) == 0;
    globfree(&found);
    return known;
}

static struct file_name usage_file_name(uint32_t job_id)
{
    struct file_name name;
    snprintf(name.text, sizeof name.text, "%" PRIu32, job_id);
    return name;
}

int step_registry_read_usage(const struct step_registry *registry, uint32_t job_id,
                             struct sharing_usage *usage, struct errmsg *err)
{
    char word[SHARING_USAGE_MAX_BYTES] = "";
    int fd = openat(registry->usage_fd, usage_file_name(job_id).text, O_RDONLY | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT)
        return 0;
    int status = fd < 0 || read(fd, word, sizeof word - 1) < 0
                     ? error_set(err, "%s", strerror(errno))
                     : sharing_usage_parse(word, usage, err);
    if (fd >= 0)
        close(fd);
    return status < 0 ? error_wrap(err, "failed to read the usage of job %" PRIu32, job_id)
                      : status;
}

int step_registry_write_usage(const struct step_registry *registry, uint32_t job_id,
                              const struct sharing_usage *usage, struct errmsg *err)
{
    char word[SHARING_USAGE_MAX_BYTES];
    sharing_usage_format(usage, word);
    int fd = write_locked_file(registry, registry->usage_fd, usage_file_name(job_id).text, word,
                               strlen(word));
    if (fd < 0)
        return error_set(err, "failed to write the usage of job %" PRIu32 " in %s: %s", job_id,
                         registry->path, strerror(errno));
    close(fd);
    return 0;
}

void step_registry_remove_usage(const struct step_registry *registry, uint32_t job_id)
{
    unlinkat(registry->usage_fd, usage_file_name(job_id).text, 0);
}
