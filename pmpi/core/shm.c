#include "pmpi/core/shm.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

int shm_open_private(const char *name)
{
    struct stat status;
    int fd = shm_open(name, O_RDWR | O_CREAT, 0600); /* implies O_NOFOLLOW and O_CLOEXEC */
    /* Whoever can write to the memory can have this user's threads moved or slowed. */
    if (fd < 0 ||
        (fstat(fd, &status) == 0 && status.st_uid == geteuid() && !(status.st_mode & 077)))
        return fd;
    close(fd);
    errno = EACCES;
    return -1;
}

int shm_reserve(int fd, size_t bytes)
{
    /* Exceeding this limit would raise SIGXFSZ. */
    struct rlimit limit;
    int cause = getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < bytes ? EFBIG : EINTR;
    while (cause == EINTR)
        cause = posix_fallocate(fd, 0, (off_t)bytes);
    errno = cause;
    return cause == 0 ? 0 : -1;
}

void *shm_map(const char *name, size_t bytes, struct errmsg *err)
{
    void *memory = MAP_FAILED;
    int fd = shm_open_private(name);
    if (fd >= 0 && shm_reserve(fd, bytes) == 0)
        memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    int cause = errno;
    if (fd >= 0)
        close(fd);
    if (memory != MAP_FAILED)
        return memory;
    if (fd >= 0)
        shm_unlink(name);
    error_format(err, "failed to map /dev/shm%s: %s", name, strerror(cause));
    return NULL;
}
