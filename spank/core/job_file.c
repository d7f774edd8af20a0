#include "spank/core/job_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "spank/core/config.h"

/* "WeftJF" and the version of the format. */
#define JOB_FILE_FORMAT 0x576566744a460001ULL

static bool find_path(uint32_t job_id, bool creates, char path[PATH_MAX], struct errmsg *err)
{
    const char *state_dir = plugin_state_dir(err);
    if (!state_dir)
        return false;
    snprintf(path, PATH_MAX, "%s/jobs", state_dir);
    if (creates)
        mkdir(path, 0700);
    snprintf(path, PATH_MAX, "%s/jobs/%u", state_dir, job_id);
    return true;
}

int job_file_open(uint32_t job_id, bool creates, struct errmsg *err)
{
    char path[PATH_MAX];
    if (!find_path(job_id, creates, path, err))
        return -1;
    int fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | (creates ? O_CREAT : 0), 0600);
    return fd < 0 ? error_set(err, "failed to open %s: %s", path, strerror(errno)) : fd;
}

void job_file_begin(int fd, struct job_file *file)
{
    while (flock(fd, LOCK_EX) < 0 && errno == EINTR)
        continue;
    if (pread(fd, file, sizeof *file, 0) != sizeof *file || file->format != JOB_FILE_FORMAT)
        *file = (struct job_file){.format = JOB_FILE_FORMAT};
}

void job_file_end(int fd, const struct job_file *file)
{
    /* If this fails, the steps only forget what has been posted. */
    ssize_t written = pwrite(fd, file, sizeof *file, 0);
    (void)written;
    flock(fd, LOCK_UN);
}

void job_file_remove(uint32_t job_id)
{
    char path[PATH_MAX];
    if (find_path(job_id, false, path, NULL))
        unlink(path);
}
