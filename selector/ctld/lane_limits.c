#include "selector/ctld/lane_limits.h"

struct sources {
    const job_record_t *job;
    slurmdb_qos_rec_t *qos[2];
};

/* The first that is set, of the two QOSs' limits with this name. */
#define QOS_LIMIT(sources, name, tres)                                                             \
    first_set((sources)->qos[0] ? (sources)->qos[0]->name : NULL,                                  \
              (sources)->qos[1] ? (sources)->qos[1]->name : NULL, tres)

static uint64_t first_set(const uint64_t *first, const uint64_t *second, int tres)
{
    if (first && first[tres] != INFINITE64)
        return first[tres];
    return second ? second[tres] : INFINITE64;
}

/* A QOS's limit replaces the association's. LimitFactor scales only the latter. */
static uint64_t or_association(const struct sources *sources, uint64_t of_qos,
                               const uint64_t *of_association, int tres)
{
    if (of_qos != INFINITE64 || !of_association || of_association[tres] == INFINITE64)
        return of_qos;
    for (int i = 0; i < 2; i++) {
        double factor = sources->qos[i] ? sources->qos[i]->limit_factor : 0;
        if (factor > 0 && factor < INFINITE)
            return (uint64_t)((double)of_association[tres] * factor);
    }
    return of_association[tres];
}

static uint64_t limit_on_job(const struct sources *sources, int tres)
{
    const job_record_t *job = sources->job;
    if (job->limit_set.tres && job->limit_set.tres[tres] == ADMIN_SET_LIMIT)
        return INFINITE64;
    const slurmdb_assoc_rec_t *own = job->assoc_ptr;
    uint64_t limit = or_association(sources, QOS_LIMIT(sources, max_tres_pj_ctld, tres),
                                    own ? own->max_tres_ctld : NULL, tres);
    limit = MIN(limit, QOS_LIMIT(sources, max_tres_pu_ctld, tres));
    limit = MIN(limit, QOS_LIMIT(sources, max_tres_pa_ctld, tres));
    uint64_t of_group = QOS_LIMIT(sources, grp_tres_ctld, tres);
    limit = MIN(limit, of_group);
    for (const slurmdb_assoc_rec_t *at = own; at && at->usage; at = at->usage->parent_assoc_ptr)
        limit = MIN(limit, or_association(sources, of_group, at->grp_tres_ctld, tres));

    uint64_t tres_minutes =
        first_set(&(uint64_t){QOS_LIMIT(sources, max_tres_mins_pj_ctld, tres)},
                  own && own->max_tres_mins_ctld ? &own->max_tres_mins_ctld[tres] : NULL, 0);
    uint32_t minutes = job->time_min ? job->time_min : job->time_limit;
    if (tres_minutes != INFINITE64 && minutes > 0 && minutes < NO_VAL)
        limit = MIN(limit, tres_minutes / minutes);
    return limit;
}

static uint64_t limit_on_node(const struct sources *sources, int tres)
{
    const slurmdb_assoc_rec_t *own = sources->job->assoc_ptr;
    return or_association(sources, QOS_LIMIT(sources, max_tres_pn_ctld, tres),
                          own ? own->max_tres_pn_ctld : NULL, tres);
}

/* Without TRESBillingWeights, a job's billing is its number of CPUs. */
static uint64_t billing_as_cpus(const job_record_t *job, uint64_t billing)
{
    const double *weights = job->part_ptr ? job->part_ptr->billing_weights : NULL;
    double weight = weights ? weights[TRES_ARRAY_CPU] : 1;
    double cpus = weight > 0 ? (double)billing / weight : INFINITE;
    return cpus < INFINITE ? (uint64_t)cpus : INFINITE64;
}

struct lane_limits lane_limits_of(job_record_t *job, uint32_t min_nodes)
{
    struct lane_limits limits = {INFINITE64, INFINITE64, INFINITE64, INFINITE64};
    if (!(accounting_enforce & ACCOUNTING_ENFORCE_LIMITS))
        return limits;
    assoc_mgr_lock_t locks = {.assoc = READ_LOCK, .qos = READ_LOCK};
    struct sources sources = {.job = job};
    assoc_mgr_lock(&locks);
    acct_policy_set_qos_order(job, &sources.qos[0], &sources.qos[1]);
    uint64_t billed = billing_as_cpus(job, limit_on_job(&sources, TRES_ARRAY_BILLING));
    limits = (struct lane_limits){.cpus = MIN(limit_on_job(&sources, TRES_ARRAY_CPU), billed),
                                  .node_cpus = limit_on_node(&sources, TRES_ARRAY_CPU),
                                  .memory_mb = limit_on_job(&sources, TRES_ARRAY_MEM),
                                  .node_memory_mb = limit_on_node(&sources, TRES_ARRAY_MEM)};
    assoc_mgr_unlock(&locks);

    uint64_t asked_cpus = job->details->min_cpus;
    if (asked_cpus / min_nodes > limits.node_cpus)
        limits.node_cpus = INFINITE64;
    if (asked_cpus > limits.cpus)
        limits.cpus = INFINITE64;
    if (limits.cpus != INFINITE64)
        limits.node_cpus = MIN(limits.node_cpus, limits.cpus / min_nodes);
    return limits;
}
