#include "spank/power/domains.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "common/util/array.h"
#include "common/util/vector.h"
#include "node/proc/scheduling.h"

/* The kernel applies a limit in the background, and reports an average. */
#define SETTLING_NS 2000000

struct domain {
    int id;
    hwloc_bitmap_t cpus;
    struct cpufreq_claim *claim; /* NULL if it cannot be lowered */
    pthread_mutex_t lock;        /* for all that follows */
    struct errmsg trouble;
    VECTOR(struct member *) members;
    uint32_t limit_khz; /* 0 unless lowered */
    int64_t changed_ns, changes, lowered_ns;
    int64_t samples;
    double requested_khz, achieved_khz; /* sums */
};

struct domains {
    struct cpufreq_paths paths;
    hwloc_const_bitmap_t step_cpus;
    pthread_mutex_t lock; /* for joining and leaving; taken before a domain's */
    VECTOR(struct domain *) all;
};

struct member {
    struct domains *domains;
    VECTOR(struct domain *) joined;
    bool has_foreign_cpus;
    _Atomic uint32_t wish_khz;
};

struct domains *domains_create(struct cpufreq_paths paths, hwloc_const_bitmap_t step_cpus)
{
    struct domains *domains = malloc(sizeof *domains);
    if (domains)
        *domains = (struct domains){
            .paths = paths, .step_cpus = step_cpus, .lock = PTHREAD_MUTEX_INITIALIZER};
    return domains;
}

void domains_destroy(struct domains *domains)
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
        uint32_t wish_khz = domain->members.items[i]->wish_khz;
        limit_khz = MAX(limit_khz, wish_khz ? frequency_at_least(range, wish_khz) : range->top_khz);
    }
    if (limit_khz == range->top_khz)
        limit_khz = 0;
    if (limit_khz == domain->limit_khz ||
        cpufreq_limit(domain->claim, limit_khz, &domain->trouble) < 0)
        return;

    int64_t now_ns = clock_read_ns(CLOCK_MONOTONIC);
    if (domain->limit_khz)
        domain->lowered_ns += now_ns - domain->changed_ns;
    domain->limit_khz = limit_khz;
    domain->changed_ns = now_ns;
    domain->changes++;
}

static void domain_claim(struct domain *domain, const struct domains *domains, int cpu)
{
    struct cpufreq_domain found;
    struct errmsg *err = &domain->trouble;
    if (cpufreq_describe(domains->paths.sysfs, cpu, &found, domain->cpus, err) < 0)
        hwloc_bitmap_only(domain->cpus, (unsigned)cpu);
    else if (!hwloc_bitmap_isincluded(domain->cpus, domains->step_cpus))
        error_format(err, "CPU %d shares its frequency with CPUs that are not this step's", cpu);
    else if ((domain->claim = cpufreq_claim(&domains->paths, cpu, err)))
        *err->text = '\0';
}

static int domain_destroy(struct domain *domain, struct errmsg *err)
{
    int status = cpufreq_release(domain->claim, err);
    hwloc_bitmap_free(domain->cpus);
    free(domain->members.items);
    free(domain);
    return status;
}

static struct domain *domain_create(struct domains *domains, int cpu, int id)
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

static bool domain_admit(struct domain *domain, struct member *member)
{
    if (!vector_push(&member->joined, domain))
        return false;
    pthread_mutex_lock(&domain->lock);
    bool admitted = vector_push(&domain->members, member);
    domain_apply(domain);
    pthread_mutex_unlock(&domain->lock);
    return admitted;
}

/* Sibling threads often have a policy each, and the core follows the faster. So there is a domain
 * for each policy, and a rank has a say in every domain that would slow one of its CPUs. */
static bool create_around(struct domains *domains, int cpu, hwloc_bitmap_t reach)
{
    struct cpufreq_domain found;
    if (cpufreq_describe(domains->paths.sysfs, cpu, &found, reach, NULL) < 0)
        hwloc_bitmap_only(reach, (unsigned)cpu);
    hwloc_bitmap_and(reach, reach, domains->step_cpus);
    for (int each = hwloc_bitmap_first(reach); each >= 0; each = hwloc_bitmap_next(reach, each)) {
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

static bool join_domains(struct member *member, hwloc_const_bitmap_t cpus)
{
    struct domains *domains = member->domains;
    hwloc_bitmap_t reach = hwloc_bitmap_alloc(), covered = hwloc_bitmap_alloc();
    bool joined = reach && covered;
    for (int cpu = hwloc_bitmap_first(cpus); joined && cpu >= 0;
         cpu = hwloc_bitmap_next(cpus, cpu)) {
        if (!hwloc_bitmap_isset(domains->step_cpus, (unsigned)cpu))
            member->has_foreign_cpus = true;
        else if (!hwloc_bitmap_isset(covered, (unsigned)cpu))
            joined =
                create_around(domains, cpu, reach) && hwloc_bitmap_or(covered, covered, reach) == 0;
    }
    for (size_t i = 0; joined && i < domains->all.count; i++)
        if (hwloc_bitmap_intersects(domains->all.items[i]->cpus, cpus))
            joined = domain_admit(domains->all.items[i], member);
    hwloc_bitmap_free(covered);
    hwloc_bitmap_free(reach);
    return joined;
}

struct member *member_join(struct domains *domains, hwloc_const_bitmap_t cpus)
{
    struct member *member = calloc(1, sizeof *member);
    if (!member)
        return NULL;
    member->domains = domains;
    pthread_mutex_lock(&domains->lock);
    bool joined = join_domains(member, cpus);
    pthread_mutex_unlock(&domains->lock);
    if (joined)
        return member;
    member_leave(member, NULL);
    return NULL;
}

static void domain_dismiss(struct domain *domain, const struct member *member)
{
    pthread_mutex_lock(&domain->lock);
    for (size_t i = 0; i < domain->members.count; i++)
        if (domain->members.items[i] == member)
            domain->members.items[i] = domain->members.items[--domain->members.count];
    domain_apply(domain);
    pthread_mutex_unlock(&domain->lock);
}

int member_leave(struct member *member, struct errmsg *err)
{
    if (!member)
        return 0;
    struct domains *domains = member->domains;
    int status = 0;
    pthread_mutex_lock(&domains->lock);
    for (size_t i = 0; i < member->joined.count; i++)
        domain_dismiss(member->joined.items[i], member);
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

void member_wish(struct member *member, uint32_t freq_khz)
{
    if (atomic_exchange(&member->wish_khz, freq_khz) == freq_khz)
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

int member_status(struct member *member, struct power_status *status, struct errmsg *err)
{
    struct errmsg reason = {"the rank runs on none of its step's CPUs"};
    status->domains = 0;
    status->alone = !member->has_foreign_cpus;
    for (size_t i = 0; i < member->joined.count; i++) {
        struct domain *domain = member->joined.items[i];
        pthread_mutex_lock(&domain->lock);
        bool works = !*domain->trouble.text;
        status->alone &= works && domain->members.count == 1;
        if (!works)
            reason = domain->trouble;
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
    bool steady =
        domain->limit_khz && clock_read_ns(CLOCK_MONOTONIC) - domain->changed_ns > SETTLING_NS;
    pthread_mutex_unlock(&domain->lock);
    /* Older kernels take milliseconds over this, so it must not hold up a change. */
    uint32_t current_khz = steady ? cpufreq_current_khz(domain->claim) : 0;

    pthread_mutex_lock(&domain->lock);
    if (current_khz && changes == domain->changes) {
        domain->samples++;
        domain->requested_khz += domain->limit_khz;
        domain->achieved_khz += current_khz;
    }
    pthread_mutex_unlock(&domain->lock);
}

void domains_sample(struct domains *domains)
{
    pthread_mutex_lock(&domains->lock);
    for (size_t i = 0; i < domains->all.count; i++)
        domain_sample(domains->all.items[i]);
    pthread_mutex_unlock(&domains->lock);
}
