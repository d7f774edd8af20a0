#include "pmpi/actions/scavenged.h"

#include <ctype.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/util/cpu_limit.h"

static cpu_set_t cpus[MAX_CPUS / CPU_SETSIZE];
static double first_s = NAN;

/* The lines "cpuN USER NICE ..." come first, after that of the whole machine. */
static double read_niced_s(void)
{
    FILE *file = fopen("/proc/stat", "re");
    if (!file)
        return NAN;
    double ticks = 0;
    for (char line[512], *next; fgets(line, sizeof line, file) && strncmp(line, "cpu", 3) == 0;) {
        if (!isdigit(line[3]) || !CPU_ISSET_S(strtoul(line + 3, &next, 10), sizeof cpus, cpus))
            continue;
        const char *niced = strchr(next + 1, ' ');
        ticks += niced ? (double)strtoull(niced, NULL, 10) : 0;
    }
    fclose(file);
    return ticks / (double)sysconf(_SC_CLK_TCK) / CPU_COUNT_S(sizeof cpus, cpus);
}

void scavenged_start(void)
{
    if (getpriority(PRIO_PROCESS, 0) <= 0 && sched_getaffinity(0, sizeof cpus, cpus) == 0)
        first_s = read_niced_s();
}

double scavenged_s(void)
{
    return isnan(first_s) ? NAN : read_niced_s() - first_s;
}
