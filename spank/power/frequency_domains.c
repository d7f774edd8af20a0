#include "spank/power/frequency_domains.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "common/util/array.h"
#include "common/util/clock.h"
#include "common/util/vector.h"

/* The kernel applies a limit asynchronously, and reports an average. */
#define SETTLING_NS 2000000

struct domain {
    int id;
    hwloc_bitmap_t cpus;
    struct cpufreq_claim *claim; /* NULL if it cannot be lowered */
    pthread_mutex_t lock;        /* protects the members below */
    struct errmsg error;
    VECTOR(struct domain_member *) members;
    uint32_t limit_khz; /* 0 unless lowered */
    int64_t changed_ns, changes, lowered_ns;
    int64_t samples;
    double requested_khz, achieved_khz; /* sums */
};

struct frequency_domains {
    struct cpufreq_paths paths;
    struct calibration calibration;
    hwloc_const_bitmap_t step_cpus;
    pthread_mutex_t lock; /* for joining and leaving; taken before a domain's */
    VECTOR(struct domain *) all;
};

struct domain_member {
    struct frequency_domains *domains;
    VECTOR(struct domain *) joined;
    bool has_foreign_cpus;
    _Atomic uint32_t request_khz;
};

struct frequency_domains *frequency_domains_create(struct cpufreq_paths paths,
                                                   struct calibration calibration,
                                                   hwloc_const_bitmap_t step_cpus)
{
    struct frequency_domains *domains = malloc(sizeof *domains);
    if (domains)
        *domains = (struct frequency_domains){.paths = paths,
                                              .calibration = calibration,
                                              .step_cpus = step_cpus,
                                              .lock = PTHREAD_MUTEX_INITIALIZER};
    return domains;
}

void frequency_domains_destroy(struct frequency_domains *domains)
{
    if (domains)
        free(domains->all.items);
    free(domains);
}

/* With the domain's lock held. */
static void domain_apply(struct domain *domain)
{
    if (!domain->claim)
        return;
    const struct frequency_range *range = &cpufreq_claimed(domain->claim)->range;
    uint32_t limit_khz = 0;
    for (size_t i = 0; i < domain->members.count; i++) {
        uint32_t request_khz = domain->members.items[i]->request_khz;
        limit_khz =
            MAX(limit_khz, request_khz ? frequency_at_least(range, request_khz) : range->top_khz);
    }
    if (limit_khz == range->top_khz)
        limit_khz = 0;
    if (limit_khz == domain->limit_khz ||
        cpufreq_limit(domain->claim, limit_khz, &domain->error) < 0)
        return;

    int64_t now_ns = clock_monotonic_ns();
    if (domain->limit_khz)
        domain->lowered_ns += now_ns - domain->changed_ns;
    domain->limit_khz = limit_khz;
    domain->changed_ns = now_ns;
    domain->changes++;
}

static void domain_claim(struct domain *domain, const struct frequency_domains *domains, int cpu)
{
    struct cpufreq_domain found;
    struct errmsg *err = &domain->error;
    if (cpufreq_describe(domains->paths.sysfs, cpu, &found, domain->cpus, err) < 0)
        hwloc_bitmap_only(domain->cpus, (unsigned)cpu);
    else if (!hwloc_bitmap_isincluded(domain->cpus, domains->step_cpus))
        error_format(err, "CPU %d shares its frequency with CPUs that are not this step's", cpu);
    else if ((domain->claim = cpufreq_claim(&domains->paths, cpu, err)))
        *err->text = '\0';
    if (domain->claim)
        cpufreq_calibrate(domain->claim, &domains->calibration);
}

static int domain_destroy(struct domain *domain, struct errmsg *err)
{
    int status = cpufreq_release(domain->claim, err);
    hwloc_bitmap_free(domain->cpus);
    free(domain->members.items);
    free(domain);
    return status;
}

static struct domain *domain_create(struct frequency_domains *domains, int cpu, int id)
{
    struct domain *domain = malloc(sizeof *domain);
    if (!domain)
        return NULL;
    *domain =
        (struct domain){.id = id, .cpus = hwloc_bitmap_alloc(), .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!domain->cpus || !vector_push(&domains->all, domain)) {
        domain_destroy(domain, NULL);
        return NULL;
    }
    domain_claim(domain, domains, cpu);
    return domain;
}

static bool domain_add_member(struct domain *domain, struct domain_member *member)
{
    if (!vector_push(&member->joined, domain))
        return false;
    pthread_mutex_lock(&domain->lock);
    bool admitted = vector_push(&domain->members, member);
    domain_apply(domain);
    pthread_mutex_unlock(&domain->lock);
    return admitted;
}

/* Sibling threads often have a policy each, and the core runs at the faster one's frequency. So
 * each policy is a domain, and a rank joins every domain that would slow one of its CPUs. */
static bool create_affected_domains(struct frequency_domains *domains, int cpu,
                                    hwloc_bitmap_t affected)
{
    struct cpufreq_domain found;
    if (cpufreq_describe(domains->paths.sysfs, cpu, &found, affected, NULL) < 0)
        hwloc_bitmap_only(affected, (unsigned)cpu);
    hwloc_bitmap_and(affected, affected, domains->step_cpus);
    for (int each = hwloc_bitmap_first(affected); each >= 0;
         each = hwloc_bitmap_next(affected, each)) {
        bool has_driver = cpufreq_describe(domains->paths.sysfs, each, &found, NULL, NULL) == 0;
        int id = has_driver ? found.id : each;
        size_t i = 0;
        while (i < domains->all.count && domains->all.items[i]->id != id)
            i++;
        if (i == domains->all.count && !domain_create(domains, each, id))
            return false;
    }
    return true;
}

static bool join_domains(struct domain_member *member, hwloc_const_bitmap_t cpus)
{
    struct frequency_domains *domains = member->domains;
    hwloc_bitmap_t affected = hwloc_bitmap_alloc(), covered = hwloc_bitmap_alloc();
    bool joined = affected && covered;
    for (int cpu = hwloc_bitmap_first(cpus); joined && cpu >= 0;
         cpu = hwloc_bitmap_next(cpus, cpu)) {
        if (!hwloc_bitmap_isset(domains->step_cpus, (unsigned)cpu))
            member->has_foreign_cpus = true;
        else if (!hwloc_bitmap_isset(covered, (unsigned)cpu))
            joined = create_affected_domains(domains, cpu, affected) &&
                     hwloc_bitmap_or(covered, covered, affected) == 0;
    }
    for (size_t i = 0; joined && i < domains->all.count; i++)
        if (hwloc_bitmap_intersects(domains->all.items[i]->cpus, cpus))
            joined = domain_add_member(domains->all.items[i], member);
    hwloc_bitmap_free(covered);
    hwloc_bitmap_free(affected);
    return joined;
}

struct domain_member *domain_member_create(struct frequency_domains *domains,
                                           hwloc_const_bitmap_t cpus)
{
    struct domain_member *member = calloc(1, sizeof *member);
    if (!member)
        return NULL;
    member->domains = domains;
    pthread_mutex_lock(&domains->lock);
    bool joined = join_domains(member, cpus);
    pthread_mutex_unlock(&domains->lock);
    if (joined)
        return member;
    domain_member_destroy(member, NULL);
    return NULL;
}

static void domain_remove_member(struct domain *domain, const struct domain_member *member)
{
    pthread_mutex_lock(&domain->lock);
    for (size_t i = 0; i < domain->members.count; i++)
        if (domain->members.items[i] == member)
            domain->members.items[i] = domain->members.items[--domain->members.count];
    domain_apply(domain);
    pthread_mutex_unlock(&domain->lock);
}

int domain_member_destroy(struct domain_member *member, struct errmsg *err)
{
    if (!member)
        return 0;
    struct frequency_domains *domains = member->domains;
    int status = 0;
    pthread_mutex_lock(&domains->lock);
    for (size_t i = 0; i < member->joined.count; i++)
        domain_remove_member(member->joined.items[i], member);
    for (size_t i = domains->all.count; i-- > 0;) {
        struct domain *domain = domains->all.items[i];
        if (domain->members.count > 0)
            continue;
        domains->all.items[i] = domains->all.items[--domains->all.count];
        if (domain_destroy(domain, err) < 0)
            status = -1;
    }
    pthread_mutex_unlock(&domains->lock);
    free(member->joined.items);
    free(member);
    return status;
}

void domain_member_request(struct domain_member *member, uint32_t freq_khz)
{
    if (atomic_exchange(&member->request_khz, freq_khz) == freq_khz)
        return;
    for (size_t i = 0; i < member->joined.count; i++) {
        struct domain *domain = member->joined.items[i];
        pthread_mutex_lock(&domain->lock);
        domain_apply(domain);
        pthread_mutex_unlock(&domain->lock);
    }
}

static void domain_describe(const struct domain *domain, struct power_status *status)
{
    const struct cpufreq_domain *claimed = cpufreq_claimed(domain->claim);
    double samples = domain->samples > 0 ? (double)domain->samples : NAN;
    memcpy(status->driver, claimed->driver, sizeof status->driver);
    memcpy(status->governor, claimed->governor, sizeof status->governor);
    status->range = claimed->range;
    status->changes = domain->changes;
    status->lowered_ns = domain->lowered_ns;
    status->requested_khz = domain->requested_khz / samples;
    status->achieved_khz = domain->achieved_khz / samples;
}

int domain_member_status(struct domain_member *member, struct power_status *status,
                         struct errmsg *err)
{
    struct errmsg reason = {"the rank runs on none of its step's CPUs"};
    status->domains = 0;
    status->alone = !member->has_foreign_cpus;
    for (size_t i = 0; i < member->joined.count; i++) {
        struct domain *domain = member->joined.items[i];
        pthread_mutex_lock(&domain->lock);
        bool works = !*domain->error.text;
        status->alone &= works && domain->members.count == 1;
        if (!works)
            reason = domain->error;
        else if (status->domains++ == 0)
            domain_describe(domain, status);
        pthread_mutex_unlock(&domain->lock);
    }
    return status->domains > 0 ? 0 : error_set(err, "%s", reason.text);
}

static void domain_sample(struct domain *domain)
{
    pthread_mutex_lock(&domain->lock);
    int64_t changes = domain->changes;
    bool settled = domain->limit_khz && clock_monotonic_ns() - domain->changed_ns > SETTLING_NS;
    pthread_mutex_unlock(&domain->lock);
    /* This takes milliseconds on older kernels, so it runs without the lock. */
    uint32_t current_khz = settled ? cpufreq_current_khz(domain->claim) : 0;

    pthread_mutex_lock(&domain->lock);
    if (current_khz && changes == domain->changes) {
        domain->samples++;
        domain->requested_khz += domain->limit_khz;
        domain->achieved_khz += current_khz;
    }
    pthread_mutex_unlock(&domain->lock);
}

void frequency_domains_sample(struct frequency_domains *domains)
{
    pthread_mutex_lock(&domains->lock);
    for (size_t i = 0; i < domains->all.count; i++)
        domain_sample(domains->all.items[i]);
    pthread_mutex_unlock(&domains->lock);
}
