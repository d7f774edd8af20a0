#include "selector/job_submit/accounting.h"

#include <stddef.h>

#include "common/util/array.h"

#define QOS_COUNT 2 /* the partition's and the job's */

struct owners {
    slurmdb_assoc_rec_t *association;
    slurmdb_qos_rec_t *job_qos;
    slurmdb_qos_rec_t *qos[QOS_COUNT]; /* in the order in which they override */
};

static assoc_mgr_lock_t locks = {
    .assoc = READ_LOCK, .qos = READ_LOCK, .tres = READ_LOCK, .user = READ_LOCK};

/* Requires `locks`. Any member may be NULL. */
static struct owners find_owners(const job_desc_msg_t *job, const part_record_t *partition)
{
    struct owners owners = {0};
    slurmdb_assoc_rec_t wanted = {
        .uid = job->user_id, .acct = job->account, .partition = partition->name};
    slurmdb_qos_rec_t qos = {.name = job->qos};
    assoc_mgr_fill_in_assoc(acct_db_conn, &wanted, accounting_enforce, &owners.association, true);
    if (owners.association && !job->qos)
        assoc_mgr_get_default_qos_info(owners.association, &qos);
    if (qos.name || qos.id)
        assoc_mgr_fill_in_qos(acct_db_conn, &qos, accounting_enforce, &owners.job_qos, true);
    bool job_first = owners.job_qos && owners.job_qos->flags & QOS_FLAG_OVER_PART_QOS;
    owners.qos[!job_first] = owners.job_qos;
    owners.qos[job_first] = partition->qos_ptr;
    return owners;
}

char *accounting_qos_name(const job_desc_msg_t *job, const part_record_t *partition)
{
    if (job->qos)
        return xstrdup(job->qos);
    assoc_mgr_lock(&locks);
    const slurmdb_qos_rec_t *qos = find_owners(job, partition).job_qos;
    char *name = qos ? xstrdup(qos->name) : NULL;
    assoc_mgr_unlock(&locks);
    return name;
}

#define QOS(member) offsetof(slurmdb_qos_rec_t, member)
#define ASSOCIATION(member) offsetof(slurmdb_assoc_rec_t, member)

static const struct limit {
    const char *name;
    size_t in_qos, in_association; /* 0 if associations have no such limit */
    enum {
        PER_JOB,
        PER_NODE,
        MINUTES,
        GROUP /* the limits of parent accounts count too */
    } kind;
} limits[] = {
    {"MaxTRES", QOS(max_tres_pj_ctld), ASSOCIATION(max_tres_ctld), PER_JOB},
    {"MaxTRESPerNode", QOS(max_tres_pn_ctld), ASSOCIATION(max_tres_pn_ctld), PER_NODE},
    {"MaxTRESPerUser", QOS(max_tres_pu_ctld), 0, PER_JOB},
    {"MaxTRESPerAccount", QOS(max_tres_pa_ctld), 0, PER_JOB},
    {"MaxTRESMins", QOS(max_tres_mins_pj_ctld), ASSOCIATION(max_tres_mins_ctld), MINUTES},
    {"GrpTRES", QOS(grp_tres_ctld), ASSOCIATION(grp_tres_ctld), GROUP},
};

static uint64_t value_at(const void *record, size_t offset, int tres)
{
    const uint64_t *values = *(uint64_t *const *)((const char *)record + offset);
    return values ? values[tres] : INFINITE64;
}

/* The first QOS that sets a limit overrides the other, and the association. */
static uint64_t limit_in_force(const struct owners *owners, const struct limit *limit, int tres,
                               const char **owner, const char **name)
{
    for (int i = 0; i < QOS_COUNT; i++) {
        uint64_t value =
            owners->qos[i] ? value_at(owners->qos[i], limit->in_qos, tres) : INFINITE64;
        if (value != INFINITE64) {
            *owner = "QOS", *name = owners->qos[i]->name;
            return value;
        }
    }
    uint64_t least = INFINITE64;
    for (const slurmdb_assoc_rec_t *at = owners->association; at && limit->in_association;
         at = limit->kind == GROUP ? at->usage->parent_assoc_ptr : NULL) {
        if (value_at(at, limit->in_association, tres) < least) {
            least = value_at(at, limit->in_association, tres);
            *owner = "account", *name = at->acct;
        }
    }
    return least;
}

static int check_tres(const struct owners *owners, const job_desc_msg_t *job, int tres, long nodes,
                      long per_node, const char *unit, struct errmsg *err)
{
    for (const struct limit *limit = limits; limit < limits + ARRAY_LENGTH(limits); limit++) {
        double needed = (double)per_node * (double)(limit->kind == PER_NODE ? 1 : nodes);
        if (limit->kind == MINUTES)
            needed *= job->time_limit < NO_VAL ? job->time_limit : 0;
        const char *owner = "", *name = "";
        uint64_t allowed = limit_in_force(owners, limit, tres, &owner, &name);
        if (allowed != INFINITE64 && needed > (double)allowed)
            return error_set(err, "it would hold %.0f %s%s, and %s of %s %.64s is %" PRIu64, needed,
                             unit, limit->kind == MINUTES ? " times minutes" : "", limit->name,
                             owner, name, allowed);
    }
    return 0;
}

int accounting_check(const job_desc_msg_t *job, const part_record_t *partition,
                     const struct holding *holding, struct errmsg *err)
{
    if (!(accounting_enforce & ACCOUNTING_ENFORCE_LIMITS))
        return 0;
    assoc_mgr_lock(&locks);
    struct owners owners = find_owners(job, partition);
    const struct {
        int position;
        long per_node;
        const char *unit;
    } held[] = {
        {TRES_ARRAY_NODE, 1, "nodes"},
        {TRES_ARRAY_CPU, holding->cpus_per_node, "CPUs"},
        {TRES_ARRAY_MEM, holding->memory_per_node_mb, "MB"},
        {assoc_mgr_find_tres_pos(&(slurmdb_tres_rec_t){.type = "gres", .name = "gpu"}, true),
         holding->gpus_per_node, "GPUs"},
    };
    int result = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(held) && result == 0; i++)
        if (held[i].position >= 0)
            result = check_tres(&owners, job, held[i].position, holding->nodes, held[i].per_node,
                                held[i].unit, err);
    assoc_mgr_unlock(&locks);
    return result;
}
