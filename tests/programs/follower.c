/* follower FREEZE LIMIT
 *
 * Stands in for a job whose partner slows it, in the guest, where nothing real can be timed. Its
 * heart beats faster while the partner's scaling_max_freq, LIMIT, is under 3 GHz, and fastest while
 * the partner's cgroup.freeze, FREEZE, reads 1.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "node/ipc/heartbeat.h"

int main(int argc, char **argv)
{
    const char *id = getenv(HEARTBEAT_VARIABLE);
    struct heartbeat_page *page = id ? heartbeat_attach((int)strtol(id, NULL, 10), 0) : NULL;
    int freeze = argc == 3 ? open(argv[1], O_RDONLY) : -1;
    int limit = argc == 3 ? open(argv[2], O_RDONLY) : -1;
    if (!page || freeze < 0 || limit < 0) {
        fputs("usage: follower FREEZE LIMIT, in a striped step on a node with an agent\n", stderr);
        return 2;
    }
    struct heartbeat_slot *slot = heartbeat_claim(page);
    for (char frozen, ghz; pread(freeze, &frozen, 1, 0) == 1 && pread(limit, &ghz, 1, 0) == 1;) {
        uint64_t beats = ghz < '3' ? 7 : 1;
        __atomic_fetch_add(&slot->beats, frozen == '1' ? 10 : beats, __ATOMIC_RELAXED);
        usleep(2000);
    }
    return 0;
}
