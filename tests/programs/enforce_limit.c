/* enforce_limit CPU FILE TOP_KHZ LATENCY_US
 *
 * A stand-in for a processor that obeys scaling_max_freq. It runs in real time, and takes as much
 * of the CPU as the limit in FILE would, starting LATENCY_US after each change. It prints "ready"
 * first.
 */
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/util/array.h"
#include "common/util/clock.h"

#define PERIOD_NS 250000

int main(int argc, char **argv)
{
    if (argc != 5) {
        fputs("usage: enforce_limit CPU FILE TOP_KHZ LATENCY_US\n", stderr);
        return 2;
    }
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(strtoul(argv[1], NULL, 10), &cpus);
    int fd = open(argv[2], O_RDONLY);
    if (fd < 0 || sched_setaffinity(0, sizeof cpus, &cpus) < 0 ||
        sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 50}) < 0) {
        perror("enforce_limit");
        return 1;
    }
    dprintf(STDOUT_FILENO, "ready\n");

    long top_khz = strtol(argv[3], NULL, 10), written_khz = top_khz, khz = top_khz;
    for (int64_t due_ns = 0;;) {
        int64_t start_ns = clock_monotonic_ns();
        char text[32] = "";
        if (pread(fd, text, sizeof text - 1, 0) > 0 && strtol(text, NULL, 10) != written_khz) {
            written_khz = strtol(text, NULL, 10);
            due_ns = start_ns + 1000 * strtol(argv[4], NULL, 10);
        }
        if (start_ns >= due_ns)
            khz = MIN(written_khz, top_khz);
        int64_t free_ns = PERIOD_NS * khz / top_khz;
        while (clock_monotonic_ns() < start_ns + PERIOD_NS - free_ns)
            continue;
        struct timespec rest = timespec_of(free_ns);
        nanosleep(&rest, NULL);
    }
}
