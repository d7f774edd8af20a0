#include "agent/throttle.h"

#include <math.h>

#include "agent/log.h"
#include "common/util/clock.h"
#include "common/util/vector.h"
#include "node/power/cpufreq.h"
#include "node/power/node_calibration.h"
#include "node/power/resctrl.h"

#define SYSFS "/sys"
/* AMD's limits are absolute, and start far above what a cache can draw. So there, shares are of the
 * traffic that the partner had before it was limited. */
#define MIN_TRAFFIC_SHARE 0.1

struct frequency_domain {
    int cpu;
    uint32_t busy_khz;           /* at which it ran before it was slowed */
    struct cpufreq_claim *claim; /* held only while the domain is slowed */
};

struct memory_domain {
    int cache;
    uint64_t bytes; /* 0 if not known */
};

struct throttle {
    const struct agent *agent;
    double min_share[CONTROL_COUNT];
    VECTOR(struct frequency_domain) frequency_domains;

    struct resctrl_group *partner_group;
    struct resctrl_group *protected_group; /* only while the cache is partitioned */
    hwloc_bitmap_t partner_caches, shared_caches;
    double cache_share, bandwidth_share; /* as last written */
    double full_bytes_per_s;             /* of an absolute bandwidth limit; otherwise 0 */
    double traffic_scale;                /* the part of that which the partner used */
    uint64_t partner_bytes;
    int64_t partner_bytes_ns;

    VECTOR(struct memory_domain) memory_domains;
    int64_t measured_ns;
};

/* Only domains that contain nothing but the partner's CPUs can be used. */
static void find_frequency_domains(struct throttle *throttle, hwloc_const_bitmap_t partner)
{
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    hwloc_bitmap_t seen = hwloc_bitmap_alloc();
    for (int cpu = -1; cpus && seen && (cpu = hwloc_bitmap_next(partner, cpu)) >= 0;) {
        struct cpufreq_domain domain;
        if (cpufreq_describe(throttle->agent->config.power_sysfs, cpu, &domain, cpus, NULL) < 0 ||
            domain.range.top_khz == 0 || !hwloc_bitmap_isincluded(cpus, partner) ||
            hwloc_bitmap_isset(seen, (unsigned)domain.id) ||
            !vector_push(&throttle->frequency_domains, (struct frequency_domain){.cpu = cpu}))
            continue;
        hwloc_bitmap_set(seen, (unsigned)domain.id);
        throttle->min_share[CONTROL_FREQUENCY] =
            fmin(throttle->min_share[CONTROL_FREQUENCY],
                 (double)domain.range.floor_khz / domain.range.top_khz);
    }
    hwloc_bitmap_free(cpus);
    hwloc_bitmap_free(seen);
}

/* A limit between the one-core turbo and what the busy core runs at would do nothing. */
static bool claim_domain(struct frequency_domain *domain, const struct cpufreq_paths *paths,
                         struct errmsg *err)
{
    if (!(domain->claim = cpufreq_claim(paths, domain->cpu, err)))
        return false;
    const struct frequency_range *range = &cpufreq_claimed(domain->claim)->range;
    uint32_t current_khz = cpufreq_current_khz(domain->claim);
    domain->busy_khz = current_khz > range->floor_khz ? current_khz : range->top_khz;
    return true;
}

static bool may_use(const struct throttle *throttle, enum control control)
{
    return throttle->agent->config.protect_controls & 1U << control;
}

static bool limit_is_known_to_fail(const struct throttle *throttle, hwloc_const_bitmap_t cpus)
{
    struct calibration calibration;
    node_calibration_read(
        &(struct cpufreq_paths){throttle->agent->config.power_sysfs, throttle->agent->state_dir},
        hwloc_bitmap_first(cpus), &calibration, NULL);
    return calibration_refusal(&calibration);
}

static void set_frequency(struct throttle *throttle, double share)
{
    struct cpufreq_paths paths = {throttle->agent->config.power_sysfs, throttle->agent->state_dir};
    for (size_t i = 0; i < throttle->frequency_domains.count; i++) {
        struct frequency_domain *domain = &throttle->frequency_domains.items[i];
        struct errmsg err;
        int status = -1;
        if (share >= 1) {
            status = cpufreq_release(domain->claim, &err);
            domain->claim = NULL;
        } else if (domain->claim || claim_domain(domain, &paths, &err)) {
            status = cpufreq_limit(domain->claim, (uint32_t)(share * domain->busy_khz), &err);
        }
        if (status < 0)
            agent_log("frequency control failed: %s", err.text);
    }
}

static void set_cache(struct throttle *throttle, double share)
{
    double boundary = throttle->protected_group ? share / 2 : share;
    struct errmsg err;
    if (resctrl_group_set_ways(throttle->partner_group, throttle->shared_caches, 0, boundary,
                               &err) < 0 ||
        (throttle->protected_group &&
         resctrl_group_set_ways(throttle->protected_group, throttle->shared_caches, boundary, 1,
                                &err) < 0))
        agent_log("cache control failed: %s", err.text);
    throttle->cache_share = share;
}

/* Updates the scale from the traffic since the last call. Fails if that is not counted. */
static int measure_partner_traffic(struct throttle *throttle)
{
    uint64_t before = throttle->partner_bytes;
    double seconds = seconds_of(clock_monotonic_ns() - throttle->partner_bytes_ns);
    if (resctrl_group_traffic(throttle->partner_group, throttle->partner_caches,
                              &throttle->partner_bytes) < 0)
        return -1;
    throttle->partner_bytes_ns = clock_monotonic_ns();
    if (throttle->partner_bytes > before)
        throttle->traffic_scale = fmin(
            (double)(throttle->partner_bytes - before) / seconds / throttle->full_bytes_per_s, 1);
    return 0;
}

static void set_bandwidth(struct throttle *throttle, double share)
{
    struct errmsg err;
    if (throttle->full_bytes_per_s > 0 && (throttle->bandwidth_share >= 1 || share >= 1))
        measure_partner_traffic(throttle);
    double scale = share < 1 && throttle->full_bytes_per_s > 0 ? throttle->traffic_scale : 1;
    if (resctrl_group_set_bandwidth(throttle->partner_group, throttle->partner_caches,
                                    share * scale, &err) < 0)
        agent_log("bandwidth control failed: %s", err.text);
    throttle->bandwidth_share = share;
}

static double min_bandwidth_share(struct throttle *throttle, struct resctrl_features features)
{
    throttle->full_bytes_per_s = features.full_bytes_per_s;
    if (features.full_bytes_per_s == 0)
        return (double)features.min_bandwidth / (double)features.bandwidth;
    bool is_counted = measure_partner_traffic(throttle) == 0;
    throttle->traffic_scale = 1;
    return is_counted ? MIN_TRAFFIC_SHARE : 1;
}

static void find_caches(struct throttle *throttle, const struct throttle_request *request)
{
    hwloc_bitmap_t caches = throttle->shared_caches;
    resctrl_find_caches(SYSFS, request->protected_cpus, caches);
    for (int cache = -1; (cache = hwloc_bitmap_next(caches, cache)) >= 0;)
        if (!vector_push(&throttle->memory_domains, (struct memory_domain){.cache = cache}))
            break;
    resctrl_find_caches(SYSFS, request->partner_cpus, throttle->partner_caches);
    hwloc_bitmap_and(caches, caches, throttle->partner_caches);
}

static void make_groups(struct throttle *throttle, const struct throttle_request *request,
                        const char *root)
{
    struct resctrl_features features = resctrl_describe(root);
    bool has_ways = features.ways > 0 &&
                    (request->partition_cache || may_use(throttle, CONTROL_CACHE)) &&
                    !hwloc_bitmap_iszero(throttle->shared_caches);
    bool has_bandwidth = features.bandwidth > 0 && may_use(throttle, CONTROL_BANDWIDTH) &&
                         !hwloc_bitmap_iszero(throttle->partner_caches);
    if (!has_ways && !has_bandwidth)
        return;
    struct errmsg err;
    if (!(throttle->partner_group = resctrl_group_create(root, 0, request->partner_cpus, &err))) {
        agent_log("cache and bandwidth control disabled: %s", err.text);
        return;
    }
    if (has_ways && may_use(throttle, CONTROL_CACHE))
        throttle->min_share[CONTROL_CACHE] = (double)features.min_ways / features.ways;
    if (has_bandwidth)
        throttle->min_share[CONTROL_BANDWIDTH] = min_bandwidth_share(throttle, features);
    if (!has_ways || !request->partition_cache)
        return;
    if ((throttle->protected_group = resctrl_group_create(root, 1, request->protected_cpus, &err)))
        set_cache(throttle, 1);
    else
        agent_log("cache partitioning disabled: %s", err.text);
}

struct throttle *throttle_create(const struct agent *agent, const struct throttle_request *request)
{
    struct throttle *throttle = malloc(sizeof *throttle);
    if (!throttle)
        return NULL;
    *throttle = (struct throttle){.agent = agent,
                                  .min_share = {1, 1, 1, 1},
                                  .partner_caches = hwloc_bitmap_alloc(),
                                  .shared_caches = hwloc_bitmap_alloc(),
                                  .cache_share = 1,
                                  .bandwidth_share = 1};
    if (!throttle->partner_caches || !throttle->shared_caches) {
        throttle_destroy(throttle);
        return NULL;
    }
    /* Unless their CPUs are known to be disjoint, throttling one job might throttle both. */
    if (hwloc_bitmap_iszero(request->protected_cpus) ||
        hwloc_bitmap_intersects(request->protected_cpus, request->partner_cpus))
        return throttle;
    if (request->may_lower_frequency && may_use(throttle, CONTROL_FREQUENCY) &&
        !limit_is_known_to_fail(throttle, request->partner_cpus))
        find_frequency_domains(throttle, request->partner_cpus);
    const char *root = agent->config.resctrl;
    if (root) {
        find_caches(throttle, request);
        make_groups(throttle, request, root);
    }
    return throttle;
}

void throttle_destroy(struct throttle *throttle)
{
    if (!throttle)
        return;
    set_frequency(throttle, 1);
    resctrl_group_destroy(throttle->partner_group);
    resctrl_group_destroy(throttle->protected_group);
    hwloc_bitmap_free(throttle->partner_caches);
    hwloc_bitmap_free(throttle->shared_caches);
    free(throttle->frequency_domains.items);
    free(throttle->memory_domains.items);
    free(throttle);
}

struct throttle_policy throttle_initial_policy(const struct throttle *throttle)
{
    return throttle_policy_make(throttle->min_share);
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
    const char *root = throttle->agent->config.resctrl;
    double seconds = seconds_of(clock_monotonic_ns() - throttle->measured_ns);
    throttle->measured_ns = clock_monotonic_ns();
    double busiest = NAN;
    for (size_t i = 0; i < throttle->memory_domains.count; i++) {
        struct memory_domain *memory = &throttle->memory_domains.items[i];
        uint64_t before = memory->bytes;
        if (resctrl_read_traffic(root, memory->cache, &memory->bytes) < 0)
            memory->bytes = 0;
        if (before > 0 && memory->bytes >= before)
            busiest = fmax(busiest, (double)(memory->bytes - before) / 1e6 / seconds);
    }
    return busiest;
}
