#include "cli/cmd/bill/charges.h"

#include <math.h>
#include <string.h>

#include "cli/lib/output.h"
#include "cli/lib/sacctmgr.h"
#include "common/util/parse.h"
#include "model/interference/price.h"

const char *const evidence_names[] = {"measured", "self-reported", "no record of sharing",
                                      "no estimate", "damaged record"};

#define FORMAT                                                                                     \
    "JobID,User,Account,ElapsedRaw,AllocCPUS,AllocTRES,AdminComment,SystemComment,JobName,QOS,End"

enum {
    ID,
    USER,
    ACCOUNT,
    ELAPSED,
    CPUS,
    TRES,
    ADMIN_COMMENT,
    SYSTEM_COMMENT,
    NAME,
    QOS,
    END
};

struct sacct_job {
    const char *id, *user, *account, *name, *admin_comment;
    double elapsed_s, cpus, cores, usage_factor;
};

struct usage_factor {
    struct named named;
    bool known;
    double value;
};

static int add_usage_factor(char *const fields[], void *factors, struct errmsg *err)
{
    struct usage_factor *factor = names_get(factors, fields[1], sizeof *factor);
    if (!factor)
        return error_set(err, "out of memory");
    factor->known = parse_double(fields[0], 0, 1e15, &factor->value, NULL) == 0;
    return 0;
}

/* 1 for a QOS that has been deleted. */
static int find_usage_factor(struct bill *bill, const char *qos, double *value, struct errmsg *err)
{
    if (*qos && bill->usage_factors.all.count == 0 &&
        sacctmgr_read((const char *[]){"qos", NULL}, "UsageFactor,Name", add_usage_factor,
                      &bill->usage_factors, err) < 0)
        return error_wrap(err, "failed to read each QOS's UsageFactor");
    const struct usage_factor *factor =
        *qos ? names_get(&bill->usage_factors, qos, sizeof *factor) : NULL;
    *value = factor && factor->known ? factor->value : 1;
    return 0;
}

static int parse_job(char *const fields[], struct sacct_job *job, struct errmsg *err)
{
    *job = (struct sacct_job){
        .id = fields[ID],
        .user = fields[USER],
        .account = fields[ACCOUNT],
        .name = fields[NAME],
        .admin_comment =
            sacct_comment(fields[ADMIN_COMMENT], fields[SYSTEM_COMMENT], SHARING_USAGE_PREFIX)};
    /* Slurm leaves out a resource of which a job has none. */
    job->cores = fmax(sacct_tres(fields[TRES], "billing"), 0);
    if (parse_double(fields[ELAPSED], 0, 1e10, &job->elapsed_s, err) < 0)
        return error_wrap(err, "job %.32s: invalid elapsed time", job->id);
    if (parse_double(fields[CPUS], 0, 1e15, &job->cpus, err) < 0)
        return error_wrap(err, "job %.32s: invalid CPU count", job->id);
    return 0;
}

static enum evidence read_usage(const struct sacct_job *job, struct sharing_usage *usage)
{
    struct errmsg err;
    int status = sharing_usage_parse(job->admin_comment, usage, &err);
    if (status < 0) {
        output_note("job %s pays the usual price: %s", job->id, err.text);
        return EVIDENCE_DAMAGED;
    }
    if (status == 0)
        return EVIDENCE_NO_RECORD;
    if (!sharing_usage_has_estimate(usage))
        return EVIDENCE_NO_ESTIMATE;
    return sharing_usage_is_self_reported(usage) ? EVIDENCE_SELF_REPORTED : EVIDENCE_MEASURED;
}

static struct job_charge price_job(const struct sacct_job *job, double rate)
{
    struct sharing_usage usage = {0};
    enum evidence evidence = read_usage(job, &usage);
    bool recorded = evidence <= EVIDENCE_SELF_REPORTED || evidence == EVIDENCE_NO_ESTIMATE;
    rate *= job->usage_factor;
    return (struct job_charge){
        .cores = job->cores,
        .hours = job->elapsed_s / 3600,
        .shared_hours = recorded ? fmin(usage.shared_s, job->elapsed_s) / 3600 : NAN,
        .slowdown = sharing_slowdown(&usage),
        .usage_factor = job->usage_factor,
        .cpus = job->cpus,
        .waived_min = 60 * job->usage_factor *
                      (price_of_job(1, job->elapsed_s, &(struct sharing_usage){0}) -
                       price_of_job(1, job->elapsed_s, &usage)),
        .usual = rate * price_of_job(job->cores, job->elapsed_s, &(struct sharing_usage){0}),
        .charge = rate * price_of_job(job->cores, job->elapsed_s, &usage),
        .evidence = evidence,
    };
}

static void add_to_sum(struct charge_sum *sum, const struct job_charge *job)
{
    sum->jobs++;
    sum->without_estimate += !evidence_has_estimate(job->evidence);
    sum->usual += job->usual;
    sum->charge += job->charge;
}

static int add_job(char *const fields[], void *context, struct errmsg *err)
{
    struct sacct_job parsed, *record = &parsed;
    struct bill *bill = context;
    if (parse_job(fields, record, err) < 0 ||
        find_usage_factor(bill, fields[QOS], &record->usage_factor, err) < 0)
        return -1;
    struct charge_sum *user = names_get(&bill->users, record->user, sizeof *user);
    struct charge_sum *account = names_get(&bill->accounts, record->account, sizeof *account);
    struct job_charge job = price_job(record, bill->rate);
    job.end = strtol(fields[END], NULL, 10);
    job.id = strdup(record->id);
    job.name = strdup(record->name);
    job.user = user ? user->named.name : NULL;
    job.account = account ? account->named.name : NULL;
    if (!user || !account || !job.id || !job.name || !vector_push(&bill->jobs, job)) {
        free(job.id);
        free(job.name);
        return error_set(err, "cannot bill job %.32s: out of memory", record->id);
    }
    add_to_sum(user, &job);
    add_to_sum(account, &job);
    add_to_sum(&bill->total, &job);
    return 0;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp((*(struct named *const *)a)->name, (*(struct named *const *)b)->name);
}

int bill_read(struct bill *bill, const struct sacct_query *query, struct errmsg *err)
{
    if (sacct_read(query, FORMAT, add_job, bill, err) < 0)
        return -1;
    names_sort(&bill->users, compare_names);
    names_sort(&bill->accounts, compare_names);
    return 0;
}

void bill_clear(struct bill *bill)
{
    for (size_t i = 0; i < bill->jobs.count; i++) {
        free(bill->jobs.items[i].id);
        free(bill->jobs.items[i].name);
    }
    free(bill->jobs.items);
    names_clear(&bill->usage_factors);
    names_clear(&bill->users);
    names_clear(&bill->accounts);
    *bill = (struct bill){0};
}
