#include "node/proc/child.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static int run(const char *const argv[], int output_fd, int error_fd, struct errmsg *err)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, output_fd, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, error_fd, STDERR_FILENO);
    pid_t child;
    int cause = posix_spawnp(&child, argv[0], &actions, NULL, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (cause != 0)
        return error_set(err, "cannot run %s: %s", argv[0], strerror(cause));

    int status;
    if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
        return error_set(err, "cannot wait for %s: %s", argv[0], strerror(errno));
    if (status == 0)
        return 0;
    char complaint[256] = "";
    if (pread(error_fd, complaint, sizeof complaint - 1, 0) <= 0)
        return error_set(err, "%s failed", argv[0]);
    return error_set(err, "%s failed: %.*s", argv[0], (int)strcspn(complaint, "\n"), complaint);
}

static char *read_back(int fd, const char *name, struct errmsg *err)
{
    off_t length = lseek(fd, 0, SEEK_END);
    if (length < 0 || (size_t)length > PROGRAM_MAX_BYTES) {
        error_format(err, "%s printed more than %zu MiB", name, PROGRAM_MAX_BYTES >> 20);
        return NULL;
    }
    char *text = calloc((size_t)length + 1, 1);
    if (!text || pread(fd, text, (size_t)length, 0) != length) {
        error_format(err, "cannot read what %s printed: %s", name, strerror(errno));
        free(text);
        return NULL;
    }
    return text;
}

char *program_output(const char *const argv[], struct errmsg *err)
{
    /* Files, unlike two pipes, need no reading while the program runs. */
    int output_fd = memfd_create("stdout", MFD_CLOEXEC);
    int error_fd = memfd_create("stderr", MFD_CLOEXEC);
    char *text = NULL;
    if (output_fd < 0 || error_fd < 0)
        error_format(err, "cannot run %s: %s", argv[0], strerror(errno));
    else if (run(argv, output_fd, error_fd, err) == 0)
        text = read_back(output_fd, argv[0], err);
    close(output_fd);
    close(error_fd);
    return text;
}
