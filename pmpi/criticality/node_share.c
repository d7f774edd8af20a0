#include "pmpi/criticality/node_share.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "pmpi/world.h"

static void *map_file(const char *path, size_t bytes)
{
    struct stat file;
    void *memory = MAP_FAILED;
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (fd < 0)
        return NULL;
    if (fstat(fd, &file) == 0 && file.st_uid == geteuid() &&
        posix_fallocate(fd, 0, (off_t)bytes) == 0)
        memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    return memory == MAP_FAILED ? NULL : memory;
}

void *node_share(const char *name, size_t bytes)
{
    if (!world.agreed)
        return NULL;
    /* Several of Slurm's nodes can be one machine. */
    char path[256];
    snprintf(path, sizeof path, "/dev/shm/weft-%s-%016" PRIx64 "-%.128s", name, world.id,
             world.local_size < world.size ? world.host : "all");
    void *memory = map_file(path, bytes);
    double everywhere = memory != NULL;
    world_allreduce(&everywhere, 1, WORLD_MIN);
    unlink(path);
    if (memory && !everywhere)
        munmap(memory, bytes);
    return everywhere ? memory : NULL;
}
