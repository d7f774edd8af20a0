#include "spank/agent/desk.h"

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

#include "common/array.h"

/* "WeftBG" and the version of the layout. */
#define BADGE_FORMAT 0x5765667442470001ULL

struct file_name {
    char text[BADGE_NAME_SIZE + 8];
};

static int open_directory(int parent_fd, const char *name)
{
    if (mkdirat(parent_fd, name, 0700) < 0 && errno != EEXIST)
        return -1;
    return openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

int desk_open(struct desk *desk, const char *state_dir, struct error *err)
{
    desk->steps_fd = desk->accounts_fd = -1;
    snprintf(desk->path, sizeof desk->path, "%s/sharing", state_dir);
    if ((desk->dir_fd = open_directory(AT_FDCWD, desk->path)) >= 0 &&
        (desk->steps_fd = open_directory(desk->dir_fd, "steps")) >= 0 &&
        (desk->accounts_fd = open_directory(desk->dir_fd, "accounts")) >= 0)
        return 0;
    error_format(err, "cannot use %s: %s", desk->path, strerror(errno));
    desk_close(desk);
    return -1;
}

void desk_close(struct desk *desk)
{
    int *fds[] = {&desk->dir_fd, &desk->steps_fd, &desk->accounts_fd};
    for (size_t i = 0; i < ARRAY_LENGTH(fds); i++) {
        if (*fds[i] >= 0)
            close(*fds[i]);
        *fds[i] = -1;
    }
}

int desk_take_seat(const struct desk *desk)
{
    int fd = openat(desk->dir_fd, "agent.pid", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0 || flock(fd, LOCK_EX) < 0 || ftruncate(fd, 0) < 0)
        return -1;
    return dprintf(fd, "%d\n", (int)getpid()) < 0 ? -1 : 0;
}

bool desk_has_agent(const struct desk *desk)
{
    int fd = openat(desk->dir_fd, "agent.pid", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    /* Unlocked by name, since a task that is being forked may hold a copy of the descriptor. */
    bool taken = flock(fd, LOCK_SH | LOCK_NB) < 0;
    flock(fd, LOCK_UN);
    close(fd);
    return taken;
}

/* Writes a file that appears whole and locked, and returns its descriptor. Nothing here need
 * outlive a crash of the node, so it is not flushed. */
static int publish(const struct desk *desk, int dir_fd, const char *name, const void *content,
                   size_t size)
{
    struct file_name draft;
    snprintf(draft.text, sizeof draft.text, "%s.new", name);
    int fd = openat(desk->dir_fd, draft.text, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0)
        return -1;
    errno = ENOSPC; /* for a short write */
    if (write(fd, content, size) == (ssize_t)size && flock(fd, LOCK_EX | LOCK_NB) == 0 &&
        renameat(desk->dir_fd, draft.text, dir_fd, name) == 0)
        return fd;
    int cause = errno;
    unlinkat(desk->dir_fd, draft.text, 0);
    close(fd);
    errno = cause;
    return -1;
}

static int map_badge(const struct desk *desk, struct held_badge *held, struct error *err)
{
    struct stat status;
    void *map = MAP_FAILED;
    if (held->fd >= 0 && fstat(held->fd, &status) == 0)
        map = mmap(NULL, sizeof *held->badge, PROT_READ | PROT_WRITE, MAP_SHARED, held->fd, 0);
    held->badge = map == MAP_FAILED ? NULL : map;
    if (held->badge && status.st_size == sizeof *held->badge && held->badge->format == BADGE_FORMAT)
        return 0;
    error_format(err, "cannot use %s/steps/%s: %s", desk->path, held->name,
                 held->badge ? "it is of another release" : strerror(errno));
    badge_close(held);
    return -1;
}

int badge_file(const struct desk *desk, const struct badge *badge, struct held_badge *held,
               struct error *err)
{
    struct badge copy = *badge;
    copy.format = BADGE_FORMAT;
    snprintf(held->name, sizeof held->name, "%" PRIu32 ".%" PRIu32, copy.job_id, copy.step_id);
    held->fd = publish(desk, desk->steps_fd, held->name, &copy, sizeof copy);
    return map_badge(desk, held, err);
}

int badge_open(const struct desk *desk, const char *name, struct held_badge *held,
               struct error *err)
{
    snprintf(held->name, sizeof held->name, "%.*s", BADGE_NAME_SIZE - 1, name);
    held->fd = openat(desk->steps_fd, held->name, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    return map_badge(desk, held, err);
}

static bool is_on_desk(const struct held_badge *held)
{
    struct stat status;
    return fstat(held->fd, &status) == 0 && status.st_nlink > 0;
}

bool badge_is_abandoned(const struct held_badge *held)
{
    return !is_on_desk(held) || flock(held->fd, LOCK_SH | LOCK_NB) == 0;
}

void badge_withdraw(const struct desk *desk, const struct held_badge *held)
{
    /* Otherwise the name may be that of a requeued job's new badge. */
    if (is_on_desk(held))
        unlinkat(desk->steps_fd, held->name, 0);
}

void badge_close(struct held_badge *held)
{
    if (held->badge)
        munmap(held->badge, sizeof *held->badge);
    if (held->fd >= 0)
        close(held->fd);
    held->badge = NULL;
    held->fd = -1;
}

bool desk_knows_job(const char *state_dir, uint32_t job_id)
{
    char pattern[PATH_MAX + 64];
    snprintf(pattern, sizeof pattern, "%s/sharing/steps/%" PRIu32 ".*", state_dir, job_id);
    glob_t found = {0};
    bool known = glob(pattern, GLOB_NOSORT, NULL, &found) == 0;
    globfree(&found);
    return known;
}

static struct file_name account_name(uint32_t job_id)
{
    struct file_name name;
    snprintf(name.text, sizeof name.text, "%" PRIu32, job_id);
    return name;
}

int desk_read_account(const struct desk *desk, uint32_t job_id, struct account *account,
                      struct error *err)
{
    char word[ACCOUNT_WORD_SIZE] = "";
    int fd = openat(desk->accounts_fd, account_name(job_id).text, O_RDONLY | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT)
        return 0;
    int status = fd < 0 || read(fd, word, sizeof word - 1) < 0
                     ? error_set(err, "%s", strerror(errno))
                     : account_parse(word, account, err);
    if (fd >= 0)
        close(fd);
    return status < 0 ? error_wrap(err, "cannot read the account of job %" PRIu32, job_id) : status;
}

int desk_write_account(const struct desk *desk, uint32_t job_id, const struct account *account,
                       struct error *err)
{
    char word[ACCOUNT_WORD_SIZE];
    account_format(account, word);
    int fd = publish(desk, desk->accounts_fd, account_name(job_id).text, word, strlen(word));
    if (fd < 0)
        return error_set(err, "cannot write the account of job %" PRIu32 " in %s: %s", job_id,
                         desk->path, strerror(errno));
    close(fd);
    return 0;
}

void desk_remove_account(const struct desk *desk, uint32_t job_id)
{
    unlinkat(desk->accounts_fd, account_name(job_id).text, 0);
}
