/* intruder CPU PERCENT [PERCENT...]
 *
 * A partner that causes a known slowdown: it takes PERCENT of the CPU, in bursts about a
 * millisecond apart, until SIGTERM. Several shares take turns, every 5 s. Each second it prints the
 * time of day and the number of bursts so far, which is its work. The share is exact if it may run
 * in real time.
 */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define PERIOD_S 1e-3
#define TURN_S 5
#define MOST_PERCENT 80

static double time_of_day_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fputs("usage: intruder CPU PERCENT [PERCENT...]\n", stderr);
        return 2;
    }
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(strtoul(argv[1], NULL, 10), &cpus);
    if (sched_setaffinity(0, sizeof cpus, &cpus) < 0) {
        perror("intruder: cannot move to that CPU");
        return 1;
    }
    if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1}) < 0)
        perror("intruder: its share will be rough");
    setvbuf(stdout, NULL, _IOLBF, 0);

    long second = 0;
    for (long bursts = 0;; bursts++) {
        double start_s = time_of_day_s();
        if ((long)start_s > second)
            printf("[%f, %ld]\n", start_s, bursts);
        second = (long)start_s;
        double percent = strtod(argv[2 + second / TURN_S % (argc - 2)], NULL);
        double busy_s = PERIOD_S * (percent < MOST_PERCENT ? percent : MOST_PERCENT) / 100;
        while (time_of_day_s() < start_s + busy_s)
            continue;
        nanosleep(&(struct timespec){.tv_nsec = (long)(1e9 * (PERIOD_S - busy_s))}, NULL);
    }
}
