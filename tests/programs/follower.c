/* follower FILE
 *
 * Stands in for a job whose partner harms it, in the guest, where nothing real can be timed. Its
 * heart beats four times as fast while FILE, the partner's cgroup.freeze, reads 1.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "node/heartbeat.h"

int main(int argc, char **argv)
{
    const char *id = getenv(HEARTBEAT_VARIABLE);
    struct heartbeat_page *page = id ? heartbeat_attach((int)strtol(id, NULL, 10), 0) : NULL;
    int fd = argc == 2 ? open(argv[1], O_RDONLY) : -1;
    if (!page || fd < 0) {
        fputs("usage: follower FILE, in a striped step on a node with an agent\n", stderr);
        return 2;
    }
    struct heartbeat_slot *slot = heartbeat_claim(page);
    for (char frozen; pread(fd, &frozen, 1, 0) == 1; usleep(2000))
        __atomic_fetch_add(&slot->beats, frozen == '1' ? 4 : 1, __ATOMIC_RELAXED);
    return 0;
}
