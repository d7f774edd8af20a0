#include "node/proc/child.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* The caller may have threads, so this makes only async-signal-safe calls. It returns, with errno
 * set, only on failure. */
static void exec_program(char *const argv[], const struct child_setup *setup, int errno_fd)
{
    if (setup->background) {
        setpgid(0, 0);
        prctl(PR_SET_PDEATHSIG, SIGTERM);
    }
    if (setup->signal_mask)
        sigprocmask(SIG_SETMASK, setup->signal_mask, NULL);
    for (int fd = 0; fd < 3; fd++) {
        int from = setup->fds[fd] < 0 ? open("/dev/null", O_RDWR | O_CLOEXEC) : setup->fds[fd];
        if (from < 0 || (from != fd && dup2(from, fd) < 0))
            return;
        if (from == fd && fd != errno_fd)
            fcntl(fd, F_SETFD, 0);
    }
    if (setup->environment)
        execve(argv[0], argv, setup->environment);
    else
        execvp(argv[0], argv);
}

/* posix_spawn() cannot set the parent-death signal. */
pid_t child_start(const char *const argv[], const struct child_setup *setup, struct errmsg *err)
{
    int errno_pipe[2]; /* exec closes it, or else the child writes errno to it */
    if (pipe2(errno_pipe, O_CLOEXEC) < 0)
        return error_set(err, "cannot run %s: %s", argv[0], strerror(errno));
    pid_t pid = fork();
    if (pid == 0) {
        exec_program((char *const *)argv, setup, errno_pipe[1]);
        _exit(write(errno_pipe[1], &errno, sizeof errno) < 0 ? 126 : 127);
    }
    int cause = pid < 0 ? errno : 0;
    close(errno_pipe[1]);
    if (pid > 0 && TEMP_FAILURE_RETRY(read(errno_pipe[0], &cause, sizeof cause)) > 0)
        child_wait(pid, argv[0], NULL);
    close(errno_pipe[0]);
    return cause ? error_set(err, "cannot run %s: %s", argv[0], strerror(cause)) : pid;
}

int child_wait(pid_t pid, const char *name, struct errmsg *err)
{
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    if (WIFSIGNALED(status))
        return error_set(err, "%s was killed by signal %d", name, WTERMSIG(status));
    return status ? error_set(err, "%s exited with status %d", name, WEXITSTATUS(status)) : 0;
}

int child_run(const char *const argv[], const struct child_setup *setup, struct errmsg *err)
{
    pid_t pid = child_start(argv, setup, err);
    return pid < 0 ? -1 : child_wait(pid, argv[0], err);
}

static char *read_back(int fd, const char *name, struct errmsg *err)
{
    off_t length = lseek(fd, 0, SEEK_END);
    if (length < 0 || (size_t)length > CHILD_MAX_OUTPUT_BYTES) {
        error_format(err, "%s printed more than %zu MiB", name, CHILD_MAX_OUTPUT_BYTES >> 20);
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

char *child_output(const char *const argv[], struct errmsg *err)
{
    /* Files, unlike two pipes, need no reading while the program runs. */
    int output_fd = memfd_create("stdout", MFD_CLOEXEC);
    int error_fd = memfd_create("stderr", MFD_CLOEXEC);
    char *text = NULL, message[256] = "";
    if (output_fd < 0 || error_fd < 0)
        error_format(err, "cannot run %s: %s", argv[0], strerror(errno));
    else if (child_run(argv, &(struct child_setup){.fds = {CHILD_DEV_NULL, output_fd, error_fd}},
                       err) == 0)
        text = read_back(output_fd, argv[0], err);
    else if (pread(error_fd, message, sizeof message - 1, 0) > 0)
        error_format(err, "%s failed: %.*s", argv[0], (int)strcspn(message, "\n"), message);
    close(output_fd);
    close(error_fd);
    return text;
}
