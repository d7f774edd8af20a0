#include "cli/cmd/bill/charges.h"

#include <math.h>
#include <string.h>

#include "cli/lib/output.h"
#include "common/util/parse.h"
#include "model/interference/price.h"

const char *const evidence_names[] = {"measured", "self-reported", "no record of sharing",
                                      "no estimate", "damaged record"};

#define FORMAT                                                                                     \
    "JobID,User,Account,ElapsedRaw,AllocCPUS,AllocTRES,AdminComment,SystemComment,JobName"

enum {
    ID,
    USER,
    ACCOUNT,
    ELAPSED,
    CPUS,
    TRES,
    ADMIN_COMMENT,
    SYSTEM_COMMENT,
    NAME
};

struct sacct_job {
    const char *id, *user, *account, *name, *admin_comment;
    double elapsed_s, cores;
};

static int parse_job(char *const fields[], struct sacct_job *job, struct errmsg *err)
{
    *job = (struct sacct_job){
        .id = fields[ID],
        .user = fields[USER],
        .account = fields[ACCOUNT],
        .name = fields[NAME],
        .admin_comment =
            sacct_comment(fields[ADMIN_COMMENT], fields[SYSTEM_COMMENT], SHARING_USAGE_PREFIX)};
    const char *cores = fields[CPUS];
    for (char *list = fields[TRES], *item; (item = strsep(&list, ","));)
        if (strncmp(item, "billing=", 8) == 0)
            cores = item + 8;
    if (parse_double(fields[ELAPSED], 0, 1e10, &job->elapsed_s, err) < 0)
        return error_wrap(err, "job %.32s: invalid elapsed time", job->id);
    if (parse_double(cores, 0, 1e15, &job->cores, err) < 0)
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
    bool from_job =
        usage->basis == PROGRESS_HEARTBEAT && (usage->slowdown.known || usage->qos.protected_s > 0);
    return from_job ? EVIDENCE_SELF_REPORTED : EVIDENCE_MEASURED;
}

static struct job_charge price_job(const struct sacct_job *job, double rate)
{
    struct sharing_usage usage = {0};
    enum evidence evidence = read_usage(job, &usage);
    bool recorded = evidence <= EVIDENCE_SELF_REPORTED || evidence == EVIDENCE_NO_ESTIMATE;
    return (struct job_charge){
        .cores = job->cores,
        .hours = job->elapsed_s / 3600,
        .shared_hours = recorded ? fmin(usage.shared_s, job->elapsed_s) / 3600 : NAN,
        .slowdown = evidence_has_estimate(evidence) ? 1 - sharing_usage_speed(&usage) : NAN,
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
    if (parse_job(fields, record, err) < 0)
        return -1;
    struct bill *bill = context;
    struct charge_sum *user = names_get(&bill->users, record->user, sizeof *user);
    struct charge_sum *account = names_get(&bill->accounts, record->account, sizeof *account);
    struct job_charge job = price_job(record, bill->rate);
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
    names_clear(&bill->users);
    names_clear(&bill->accounts);
    *bill = (struct bill){0};
}
