#include "pmpi/core/shm.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Returns 0 or an error number. */
static int map_descriptor(int fd, const char *name, size_t bytes, void **memory)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return errno;
    /* Whoever can write to the memory can have this user's threads moved or slowed. */
    if (status.st_uid != geteuid() || status.st_mode & 077)
        return EACCES;
    /* Reserve the pages, because touching one that a full file system cannot supply is a SIGBUS. */
    int cause = posix_fallocate(fd, 0, (off_t)bytes);
    if (cause == 0) {
        *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        cause = *memory == MAP_FAILED ? errno : 0;
    }
    if (cause != 0)
        shm_unlink(name);
    return cause;
}

void *shm_map(const char *name, size_t bytes, struct errmsg *err)
{
    void *memory = NULL;
    int fd = shm_open(name, O_RDWR | O_CREAT, 0600); /* implies O_NOFOLLOW and O_CLOEXEC */
    int cause = fd < 0 ? errno : map_descriptor(fd, name, bytes, &memory);
    if (fd >= 0)
        close(fd);
    if (cause == 0)
        return memory;
    error_format(err, "failed to map /dev/shm%s: %s", name, strerror(cause));
    return NULL;
}
