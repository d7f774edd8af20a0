/* Usage: sites [FIRST_SEED [COUNT [JOBS]]]
 * Replays generated sites under the learned policy, and compares each with compact nodes. Prints
 * every site that misses a goal, and a summary for each mix of applications. All is simulated. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/bench/site.h"

#define MAX_TURNAROUND 1.05
#define MAX_MAKESPAN 1.01

static long argument(int argc, char **argv, int index, long otherwise)
{
    return index < argc ? strtol(argv[index], NULL, 10) : otherwise;
}

int main(int argc, char **argv)
{
    long first = argument(argc, argv, 1, 120000), count = argument(argc, argv, 2, 600);
    struct {
        double sites, misses, turnaround, worst_turnaround, makespan, worst_makespan, striped;
    } sums[SITE_MIXES] = {0};

    for (long seed = first; seed < first + count; seed++) {
        struct site site =
            site_replay((uint64_t)seed, (int)argument(argc, argv, 3, 3000), REPLAY_LEARNED);
        __typeof__(sums[0]) *sum = &sums[site.mix];
        sum->sites++;
        sum->turnaround += site.turnaround;
        sum->makespan += site.makespan;
        sum->striped += site.striped_share;
        sum->worst_turnaround = fmax(sum->worst_turnaround, site.turnaround);
        sum->worst_makespan = fmax(sum->worst_makespan, site.makespan);
        if (site.turnaround <= MAX_TURNAROUND && site.makespan <= MAX_MAKESPAN)
            continue;
        sum->misses++;
        printf("seed %ld: %s, %s jobs, load %g: turnaround %.3f, makespan %.3f, %.0f%% striped\n",
               seed, site_mix_names[site.mix], site.sizes, site.load, site.turnaround,
               site.makespan, 100 * site.striped_share);
    }

    puts("mix          sites  missed  turnaround  worst  makespan  worst  striped");
    for (int mix = 0; mix < SITE_MIXES; mix++) {
        double sites = sums[mix].sites;
        printf("%-12s %5.0f %7.0f %11.3f %6.3f %9.3f %6.3f %7.0f%%\n", site_mix_names[mix], sites,
               sums[mix].misses, sums[mix].turnaround / sites, sums[mix].worst_turnaround,
               sums[mix].makespan / sites, sums[mix].worst_makespan,
               100 * sums[mix].striped / sites);
    }
    return 0;
}
