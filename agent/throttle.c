#include "agent/throttle.h"

#include <math.h>

#include "common/util/clock.h"
#include "common/util/vector.h"
#include "node/power/cpufreq.h"
#include "node/power/resctrl.h"

#define SYSFS "/sys"

struct clock_domain {
    int cpu;
    struct cpufreq_claim *claim; /* held only while the domain is slowed */
};

struct memory_domain {
    int cache;
    uint64_t bytes; /* 0 if not known */
};

struct throttle {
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
static void find_clocks(struct throttle *throttle, hwloc_const_bitmap_t partner)
{
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    hwloc_bitmap_t seen = hwloc_bitmap_alloc();
    for (int cpu = -1; cpus && seen && (cpu = hwloc_bitmap_next(partner, cpu)) >= 0;) {
        struct cpufreq_domain domain;
        if (cpufreq_describe(SYSFS, cpu, &domain, cpus, NULL) < 0 || domain.range.top_khz == 0 ||
            !hwloc_bitmap_isincluded(cpus, partner) ||
            hwloc_bitmap_isset(seen, (unsigned)domain.id) ||
            !vector_push(&throttle->clocks, (struct clock_domain){.cpu = cpu}))
            continue;
        hwloc_bitmap_set(seen, (unsigned)domain.id);
        throttle->least[CONTROL_FREQUENCY] =
            fmin(throttle->least[CONTROL_FREQUENCY],
                 (double)domain.range.floor_khz / domain.range.top_khz);
    }
    hwloc_bitmap_free(cpus);
    hwloc_bitmap_free(seen);
}

static void set_frequency(struct throttle *throttle, double share)
{
    struct cpufreq_paths paths = {SYSFS, throttle->agent->state_dir};
    for (size_t i = 0; i < throttle->clocks.count; i++) {
        struct clock_domain *clock = &throttle->clocks.items[i];
        struct errmsg err;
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

static void set_cache(struct throttle *throttle, double share)
{
    double border = throttle->ward_group ? share / 2 : share;
    struct errmsg err;
    if (resctrl_group_set_ways(throttle->partner_group, throttle->shared_caches, 0, border, &err) <
            0 ||
        (throttle->ward_group &&
         resctrl_group_set_ways(throttle->ward_group, throttle->shared_caches, border, 1, &err) <
             0))
        agent_log("%s", err.text);
    throttle->cache_share = share;
}

static void set_bandwidth(struct throttle *throttle, double share)
{
    struct errmsg err;
    if (resctrl_group_set_bandwidth(throttle->partner_group, throttle->partner_caches, share,
                                    &err) < 0)
        agent_log("%s", err.text);
    throttle->bandwidth_share = share;
}

static void find_caches(struct throttle *throttle, const struct throttle_order *order)
{
    hwloc_bitmap_t caches = throttle->shared_caches;
    resctrl_find_caches(SYSFS, order->ward, caches);
    for (int cache = -1; (cache = hwloc_bitmap_next(caches, cache)) >= 0;)
        if (!vector_push(&throttle->memories, (struct memory_domain){.cache = cache}))
            break;
    resctrl_find_caches(SYSFS, order->partner, throttle->partner_caches);
    hwloc_bitmap_and(caches, caches, throttle->partner_caches);
}

static void make_groups(struct throttle *throttle, const struct throttle_order *order,
                        const char *root)
{
    struct resctrl_offer offer = resctrl_describe(root);
    bool has_ways = offer.ways > 0 && !hwloc_bitmap_iszero(throttle->shared_caches);
    bool has_bandwidth = offer.bandwidth > 0 && !hwloc_bitmap_iszero(throttle->partner_caches);
    if (!has_ways && !has_bandwidth)
        return;
    struct errmsg err;
    if (!(throttle->partner_group = resctrl_group_create(root, 0, order->partner, &err))) {
        agent_log("%s", err.text);
        return;
    }
    if (has_ways)
        throttle->least[CONTROL_CACHE] = (double)offer.least_ways / offer.ways;
    if (has_bandwidth)
        throttle->least[CONTROL_BANDWIDTH] =
            (double)offer.least_bandwidth / (double)offer.bandwidth;
    if (!has_ways || !order->partition)
        return;
    if ((throttle->ward_group = resctrl_group_create(root, 1, order->ward, &err)))
        set_cache(throttle, 1);
    else
        agent_log("%s", err.text);
}

struct throttle *throttle_create(const struct agent *agent, const struct throttle_order *order)
{
    struct throttle *throttle = malloc(sizeof *throttle);
    if (!throttle)
        return NULL;
    *throttle = (struct throttle){.agent = agent,
                                  .least = {1, 1, 1, 1},
                                  .partner_caches = hwloc_bitmap_alloc(),
                                  .shared_caches = hwloc_bitmap_alloc(),
                                  .cache_share = 1,
                                  .bandwidth_share = 1};
    if (!throttle->partner_caches || !throttle->shared_caches) {
        throttle_destroy(throttle);
        return NULL;
    }
    /* Where the two are not known to be apart, whatever held one back might hold both. */
    if (hwloc_bitmap_iszero(order->ward) || hwloc_bitmap_intersects(order->ward, order->partner))
        return throttle;
    if (order->may_slow)
        find_clocks(throttle, order->partner);
    const char *root = agent_settings_resctrl(&agent->settings);
    if (root) {
        find_caches(throttle, order);
        make_groups(throttle, order, root);
    }
    return throttle;
}

void throttle_destroy(struct throttle *throttle)
{
    if (!throttle)
        return;
    set_frequency(throttle, 1);
    resctrl_group_destroy(throttle->partner_group);
    resctrl_group_destroy(throttle->ward_group);
    hwloc_bitmap_free(throttle->partner_caches);
    hwloc_bitmap_free(throttle->shared_caches);
    free(throttle->clocks.items);
    free(throttle->memories.items);
    free(throttle);
}

struct throttle_policy throttle_initial_policy(const struct throttle *throttle)
{
    return throttle_policy_make(throttle->least);
}

void throttle_apply(struct throttle *throttle, const struct throttle_policy *policy)
{
    set_frequency(throttle, throttle_policy_share(policy, CONTROL_FREQUENCY));
    if (throttle_policy_share(policy, CONTROL_CACHE) != throttle->cache_share)
        set_cache(throttle, throttle_policy_share(policy, CONTROL_CACHE));
    if (throttle_policy_share(policy, CONTROL_BANDWIDTH) != throttle->bandwidth_share)
        set_bandwidth(throttle, throttle_policy_share(policy, CONTROL_BANDWIDTH));
}

double throttle_bandwidth_mbs(struct throttle *throttle)
{
    const char *root = agent_settings_resctrl(&throttle->agent->settings);
    double seconds = seconds_of(clock_monotonic_ns() - throttle->measured_ns);
    throttle->measured_ns = clock_monotonic_ns();
    double busiest = NAN;
    for (size_t i = 0; i < throttle->memories.count; i++) {
        struct memory_domain *memory = &throttle->memories.items[i];
        uint64_t before = memory->bytes;
        if (resctrl_read_traffic(root, memory->cache, &memory->bytes) < 0)
            memory->bytes = 0;
        if (before > 0 && memory->bytes >= before)
            busiest = fmax(busiest, (double)(memory->bytes - before) / 1e6 / seconds);
    }
    return busiest;
}
