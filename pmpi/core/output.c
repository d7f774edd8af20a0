#include "pmpi/core/output.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int write_all(int fd, const char *data, size_t bytes, off_t offset)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t written = offset == OUTPUT_HERE
                              ? write(fd, data + done, bytes - done)
                              : pwrite(fd, data + done, bytes - done, offset + (off_t)done);
        if (written < 0 && errno != EINTR)
            return -1;
        if (written > 0)
            done += (size_t)written;
    }
    return 0;
}

int output_write(int fd, const void *data, size_t bytes, off_t offset)
{
    sigset_t fatal, before;
    sigemptyset(&fatal);
    sigaddset(&fatal, SIGPIPE);
    sigaddset(&fatal, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &fatal, &before);
    int result = write_all(fd, data, bytes, offset);
    int cause = errno;
    if (result < 0 && (cause == EPIPE || cause == EFBIG))
        sigtimedwait(&fatal, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = cause;
    return result;
}

void output_make_parents(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
}
