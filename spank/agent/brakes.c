#include "spank/agent/brakes.h"

#include <math.h>

#include "common/vector.h"
#include "node/cpufreq.h"
#include "node/resctrl.h"
#include "spank/agent/clock.h"

#define SYSFS "/sys"

struct clock_domain {
    int cpu;
    struct cpufreq_claim *claim; /* held only while the domain is slowed */
};

struct memory_domain {
    int cache;
    uint64_t bytes; /* 0 if not known */
};

struct brakes {
    const struct agent *agent;
    double least[CONTROL_COUNT];
    VECTOR(struct clock_domain) clocks;

    struct resctrl_group *partner_group, *ward_group; /* the ward has one only for a partition */
    hwloc_bitmap_t partner_caches, shared_caches;
    double cache_share, bandwidth_share; /* as last written */

    VECTOR(struct memory_domain) memories;
    int64_t measured_ns;
};

/* The frequency domains that hold nothing but the partner's CPUs. */
static void find_clocks(struct brakes *brakes, hwloc_const_bitmap_t partner)
{
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    hwloc_bitmap_t seen = hwloc_bitmap_alloc();
    for (int cpu = -1; cpus && seen && (cpu = hwloc_bitmap_next(partner, cpu)) >= 0;) {
        struct cpufreq_domain domain;
        if (cpufreq_describe(SYSFS, cpu, &domain, cpus, NULL) < 0 || domain.range.top_khz == 0 ||
            !hwloc_bitmap_isincluded(cpus, partner) ||
            hwloc_bitmap_isset(seen, (unsigned)domain.id) ||
            !vector_push(&brakes->clocks, (struct clock_domain){.cpu = cpu}))
            continue;
        hwloc_bitmap_set(seen, (unsigned)domain.id);
        brakes->least[CONTROL_FREQUENCY] =
            fmin(brakes->least[CONTROL_FREQUENCY],
                 (double)domain.range.floor_khz / domain.range.top_khz);
    }
    hwloc_bitmap_free(cpus);
    hwloc_bitmap_free(seen);
}

static void set_frequency(struct brakes *brakes, double share)
{
    struct cpufreq_paths paths = {SYSFS, brakes->agent->state_dir};
    for (size_t i = 0; i < brakes->clocks.count; i++) {
        struct clock_domain *clock = &brakes->clocks.items[i];
        struct error err;
        int status = -1;
        if (share >= 1) {
            status = cpufreq_release(clock->claim, &err);
            clock->claim = NULL;
        } else if (clock->claim || (clock->claim = cpufreq_claim(&paths, clock->cpu, &err))) {
            const struct frequency_range *range = &cpufreq_claimed(clock->claim)->range;
            status = cpufreq_limit(clock->claim, frequency_at_least(range, share * range->top_khz),
                                   &err);
        }
        if (status < 0)
            agent_log("%s", err.text);
    }
}

static void set_cache(struct brakes *brakes, double share)
{
    double border = brakes->ward_group ? share / 2 : share;
    struct error err;
    if (resctrl_group_set_ways(brakes->partner_group, brakes->shared_caches, 0, border, &err) < 0 ||
        (brakes->ward_group &&
         resctrl_group_set_ways(brakes->ward_group, brakes->shared_caches, border, 1, &err) < 0))
        agent_log("%s", err.text);
    brakes->cache_share = share;
}

static void set_bandwidth(struct brakes *brakes, double share)
{
    struct error err;
    if (resctrl_group_set_bandwidth(brakes->partner_group, brakes->partner_caches, share, &err) < 0)
        agent_log("%s", err.text);
    brakes->bandwidth_share = share;
}

static void find_caches(struct brakes *brakes, const struct brakes_order *order)
{
    hwloc_bitmap_t caches = brakes->shared_caches;
    resctrl_find_caches(SYSFS, order->ward, caches);
    for (int cache = -1; (cache = hwloc_bitmap_next(caches, cache)) >= 0;)
        if (!vector_push(&brakes->memories, (struct memory_domain){.cache = cache}))
            break;
    resctrl_find_caches(SYSFS, order->partner, brakes->partner_caches);
    hwloc_bitmap_and(caches, caches, brakes->partner_caches);
}

static void make_groups(struct brakes *brakes, const struct brakes_order *order, const char *root)
{
    struct resctrl_offer offer = resctrl_describe(root);
    bool has_ways = offer.ways > 0 && !hwloc_bitmap_iszero(brakes->shared_caches);
    bool has_bandwidth = offer.bandwidth > 0 && !hwloc_bitmap_iszero(brakes->partner_caches);
    if (!has_ways && !has_bandwidth)
        return;
    struct error err;
    if (!(brakes->partner_group = resctrl_group_create(root, 0, order->partner, &err))) {
        agent_log("%s", err.text);
        return;
    }
    if (has_ways)
        brakes->least[CONTROL_CACHE] = (double)offer.least_ways / offer.ways;
    if (has_bandwidth)
        brakes->least[CONTROL_BANDWIDTH] = (double)offer.least_bandwidth / (double)offer.bandwidth;
    if (!has_ways || !order->partition)
        return;
    if ((brakes->ward_group = resctrl_group_create(root, 1, order->ward, &err)))
        set_cache(brakes, 1);
    else
        agent_log("%s", err.text);
}

struct brakes *brakes_create(const struct agent *agent, const struct brakes_order *order)
{
    struct brakes *brakes = malloc(sizeof *brakes);
    if (!brakes)
        return NULL;
    *brakes = (struct brakes){.agent = agent,
                              .least = {1, 1, 1, 1},
                              .partner_caches = hwloc_bitmap_alloc(),
                              .shared_caches = hwloc_bitmap_alloc(),
                              .cache_share = 1,
                              .bandwidth_share = 1};
    if (!brakes->partner_caches || !brakes->shared_caches) {
        brakes_destroy(brakes);
        return NULL;
    }
    /* Where the two are not known to be apart, whatever held one back might hold both. */
    if (hwloc_bitmap_iszero(order->ward) || hwloc_bitmap_intersects(order->ward, order->partner))
        return brakes;
    if (order->may_slow)
        find_clocks(brakes, order->partner);
    const char *root = agent_settings_resctrl(&agent->settings);
    if (root) {
        find_caches(brakes, order);
        make_groups(brakes, order, root);
    }
    return brakes;
}

void brakes_destroy(struct brakes *brakes)
{
    if (!brakes)
        return;
    set_frequency(brakes, 1);
    resctrl_group_destroy(brakes->partner_group);
    resctrl_group_destroy(brakes->ward_group);
    hwloc_bitmap_free(brakes->partner_caches);
    hwloc_bitmap_free(brakes->shared_caches);
    free(brakes->clocks.items);
    free(brakes->memories.items);
    free(brakes);
}

struct restraint brakes_restraint(const struct brakes *brakes)
{
    return restraint_make(brakes->least);
}

void brakes_apply(struct brakes *brakes, const struct restraint *restraint)
{
    set_frequency(brakes, restraint_share(restraint, CONTROL_FREQUENCY));
    if (restraint_share(restraint, CONTROL_CACHE) != brakes->cache_share)
        set_cache(brakes, restraint_share(restraint, CONTROL_CACHE));
    if (restraint_share(restraint, CONTROL_BANDWIDTH) != brakes->bandwidth_share)
        set_bandwidth(brakes, restraint_share(restraint, CONTROL_BANDWIDTH));
}

double brakes_bandwidth_mbs(struct brakes *brakes)
{
    const char *root = agent_settings_resctrl(&brakes->agent->settings);
    double seconds = seconds_of(now_ns() - brakes->measured_ns);
    brakes->measured_ns = now_ns();
    double busiest = NAN;
    for (size_t i = 0; i < brakes->memories.count; i++) {
        struct memory_domain *memory = &brakes->memories.items[i];
        uint64_t before = memory->bytes;
        if (resctrl_read_traffic(root, memory->cache, &memory->bytes) < 0)
            memory->bytes = 0;
        if (before > 0 && memory->bytes >= before)
            busiest = fmax(busiest, (double)(memory->bytes - before) / 1e6 / seconds);
    }
    return busiest;
}
