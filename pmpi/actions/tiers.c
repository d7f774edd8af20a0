/* On a node with memory tiers, how much of this rank's memory is in each at the end. */
#include <stdlib.h>

#include "common/job/options.h"
#include "node/sysfs/numa_maps.h"
#include "pmpi/core/action.h"
#include "pmpi/core/environment.h"

static uint64_t fast_bytes, slow_bytes;

static bool tiers_start(struct interest *interest)
{
    (void)interest;
    return variable_is_set(FAST_TIER_VARIABLE);
}

static void tiers_stop(const struct totals *totals)
{
    (void)totals;
    bool fast[NUMA_MAPS_MAX_NODES] = {0};
    char *list = getenv(FAST_TIER_VARIABLE);
    FILE *maps = list && *list && world.report_path ? fopen("/proc/self/numa_maps", "re") : NULL;
    if (!maps)
        return;
    do
        fast[strtoul(list, &list, 10) % NUMA_MAPS_MAX_NODES] = true;
    while (*list++ == ',');
    for (struct numa_mapping mapping; numa_maps_next(maps, fast, &mapping);) {
        fast_bytes += mapping.is_anonymous ? mapping.bytes_in_set : 0;
        slow_bytes += mapping.is_anonymous ? mapping.other_bytes : 0;
    }
    fclose(maps);
}

static void tiers_report_rank(struct json_writer *rank)
{
    if (fast_bytes + slow_bytes == 0)
        return;
    json_begin_object(rank, "memory_tiers");
    json_write_integer(rank, "fast_bytes", (int64_t)fast_bytes);
    json_write_integer(rank, "slow_bytes", (int64_t)slow_bytes);
    json_end_object(rank);
}

const struct action action_tiers = {
    .start = tiers_start, .stop = tiers_stop, .report_rank = tiers_report_rank};
