#include "cli/cmd/bill/credit.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "cli/cmd/bill/credit_record.h"
#include "cli/lib/json.h"
#include "cli/lib/scontrol.h"
#include "common/util/array.h"

#define RECORD_NAME "weft-credits"
#define MAX_DEPTH 64 /* of the tree of accounts */

struct plan {
    bool applies;
    char path[PATH_MAX];
    struct account_limits limits;
    struct credit_record record;
    size_t first_new;  /* of the record's credits */
    struct names sums; /* of struct limit_sum */
    struct names jobs; /* of struct job_mark */
    size_t credited_before, without_limit;
};

/* All that one limit has been credited, so that fractions of a minute add up. */
struct limit_sum {
    struct named named;
    double old_minutes, new_minutes;
    size_t new_credit; /* 1 more than its index in the record, or 0 */
};

/* One job's run, for one limit. */
struct job_mark {
    struct named named;
    bool credited;
};

static struct limit_sum *sum_of(struct plan *plan, const struct account *account,
                                enum credited_tres tres)
{
    char key[32];
    snprintf(key, sizeof key, "%zu %d", account->named.index, tres);
    return names_get(&plan->sums, key, sizeof(struct limit_sum));
}

static struct job_mark *mark_of(struct plan *plan, const struct limit_sum *sum,
                                const struct credited_job *job)
{
    char key[96];
    snprintf(key, sizeof key, "%zu %s %ld", sum ? sum->named.index : 0, job->id, job->end);
    return sum ? names_get(&plan->jobs, key, sizeof(struct job_mark)) : NULL;
}

static int settle(const struct plan *plan, struct credit *credit, struct errmsg *err)
{
    long limit_min = credit->account->limit_min[credit->tres];
    if (limit_min != credit->new_min && limit_min != credit->old_min)
        return error_set(
            err,
            "an interrupted run was raising the %s limit of %.64s from %ld to %ld, and it "
            "is now neither; in %.200s, change that 'pending' to 'done', or delete the "
            "line and its jobs",
            credited_tres_names[credit->tres], credit->account->named.name, credit->old_min,
            credit->new_min, plan->path);
    credit->state = limit_min == credit->new_min ? CREDIT_DONE : CREDIT_DROPPED;
    return 0;
}

static int read_past(struct plan *plan, struct errmsg *err)
{
    if (credit_record_load(&plan->record, plan->path, &plan->limits, err) < 0)
        return -1;
    plan->first_new = plan->record.credits.count;
    for (size_t i = 0; i < plan->first_new; i++) {
        struct credit *credit = &plan->record.credits.items[i];
        if (credit->state == CREDIT_PENDING && settle(plan, credit, err) < 0)
            return -1;
        struct limit_sum *sum = sum_of(plan, credit->account, credit->tres);
        for (size_t j = 0; credit->state == CREDIT_DONE && j < credit->jobs.count; j++) {
            struct job_mark *mark = mark_of(plan, sum, &credit->jobs.items[j]);
            if (!mark)
                return error_set(err, "out of memory");
            mark->credited = true;
            sum->old_minutes += credit->jobs.items[j].minutes;
        }
    }
    return 0;
}

/* Returns 1, 0 if the job was credited before, or -1 if memory runs out. */
static int add_to_limit(struct plan *plan, struct account *account, enum credited_tres tres,
                        const struct credited_job *job)
{
    struct limit_sum *sum = sum_of(plan, account, tres);
    struct job_mark *mark = mark_of(plan, sum, job);
    if (!mark || mark->credited)
        return mark ? 0 : -1;
    struct credit blank = {.account = account, .tres = tres, .old_min = account->limit_min[tres]};
    if (!sum->new_credit && vector_push(&plan->record.credits, blank))
        sum->new_credit = plan->record.credits.count;
    struct credit *credit =
        sum->new_credit ? &plan->record.credits.items[sum->new_credit - 1] : NULL;
    if (!credit || !vector_push(&credit->jobs, *job))
        return -1;
    mark->credited = true;
    sum->new_minutes += job->minutes;
    credit->new_min =
        credit->old_min + lround(sum->old_minutes + sum->new_minutes) - lround(sum->old_minutes);
    return 1;
}

/* A limit of 0 bars the account, and a credit must not undo that. */
static int add_job(struct plan *plan, const struct job_charge *charge, struct errmsg *err)
{
    struct credited_job job = {.end = charge->end};
    snprintf(job.id, sizeof job.id, "%s", charge->id);
    int limits = 0, added = 0, depth = 0;
    for (struct account *account = account_find(&plan->limits, charge->account);
         account && depth++ < MAX_DEPTH; account = account->parent) {
        for (int tres = 0; tres < TRES_COUNT; tres++) {
            job.minutes = charge->waived_min * (tres == TRES_CPU ? charge->cpus : charge->cores);
            if (account->limit_min[tres] <= 0 || job.minutes <= 0)
                continue;
            int status = add_to_limit(plan, account, (enum credited_tres)tres, &job);
            if (status < 0)
                return error_set(err, "out of memory");
            limits++;
            added += status;
        }
    }
    plan->without_limit += limits == 0;
    plan->credited_before += limits > 0 && added == 0;
    return 0;
}

/* If a change fails, its credit stays pending, and the next run finds out whether it was made. */
static int apply(struct plan *plan, struct errmsg *err)
{
    int status = credit_record_save(&plan->record, plan->path, err);
    if (status < 0)
        return -1;
    for (size_t i = plan->first_new; i < plan->record.credits.count; i++) {
        struct credit *credit = &plan->record.credits.items[i];
        if (status < 0)
            credit->state = CREDIT_DROPPED;
        else if (credit->new_min == credit->old_min ||
                 (status = account_set_limit(&plan->limits, credit->account, credit->tres,
                                             credit->new_min, err)) == 0)
            credit->state = CREDIT_DONE;
    }
    if (credit_record_save(&plan->record, plan->path, status < 0 ? NULL : err) < 0 || status < 0)
        return error_wrap(err, "the credit is unfinished, and may be run again");
    return 0;
}

static void describe(const void *data, struct page *page)
{
    const struct plan *plan = data;
    bool has_new = plan->first_new < plan->record.credits.count;
    page_title(page, !has_new        ? "There is nothing to credit"
                     : plan->applies ? "Credited"
                                     : "Credits that --apply would make");
    if (has_new)
        page_table(page, (const char *[]){"Account", "GrpTRESMins", ">Jobs", ">Minutes", ">From",
                                          ">To", NULL});
    for (size_t i = plan->first_new; i < plan->record.credits.count; i++) {
        const struct credit *credit = &plan->record.credits.items[i];
        page_cell(page, "%s", credit->account->named.name);
        page_cell(page, "%s", credited_tres_names[credit->tres]);
        page_cell(page, "%zu", credit->jobs.count);
        page_cell(page, "%ld", credit->new_min - credit->old_min);
        page_cell(page, "%ld", credit->old_min);
        page_cell(page, "%ld", credit->new_min);
    }
    if (plan->credited_before > 0)
        page_paragraph(page, "Credited before: %zu job%s.", plan->credited_before,
                       PLURAL(plan->credited_before));
    if (plan->without_limit > 0)
        page_paragraph(page, "In accounts without a limit on cpu or billing: %zu job%s.",
                       plan->without_limit, PLURAL(plan->without_limit));
}

static void print_json(const void *data)
{
    const struct plan *plan = data;
    json_object *result = json_object_new_object();
    json_put_flag(result, "applied", plan->applies);
    json_put_count(result, "credited_before", plan->credited_before);
    json_put_count(result, "without_limit", plan->without_limit);
    json_object *list = json_put_array(result, "credits");
    for (size_t i = plan->first_new; i < plan->record.credits.count; i++) {
        const struct credit *credit = &plan->record.credits.items[i];
        json_object *entry = json_append_object(list);
        json_put_text(entry, "account", credit->account->named.name);
        json_put_text(entry, "tres", credited_tres_names[credit->tres]);
        json_put_count(entry, "jobs", credit->jobs.count);
        json_put_count(entry, "minutes", (size_t)(credit->new_min - credit->old_min));
        json_put_count(entry, "old_limit", (size_t)credit->old_min);
        json_put_count(entry, "new_limit", (size_t)credit->new_min);
    }
    output_json(result);
}

/* On a host that lacks the directory, a missing record must not read as an empty one. */
static int find_record(struct plan *plan, const char *named, struct errmsg *err)
{
    char directory[PATH_MAX - sizeof RECORD_NAME - 1];
    if (named) {
        snprintf(plan->path, sizeof plan->path, "%s", named);
        return 0;
    }
    if (scontrol_config("StateSaveLocation", directory, sizeof directory, err) < 0)
        return -1;
    if (access(directory, X_OK) < 0)
        return error_set(err,
                         "cannot reach the record of credits in %.200s: %s; run this on the "
                         "controller, as root or SlurmUser",
                         directory, strerror(errno));
    snprintf(plan->path, sizeof plan->path, "%s/" RECORD_NAME, directory);
    return 0;
}

/* The lock lasts until the command ends. */
static int lock_record(const struct plan *plan, struct errmsg *err)
{
    char path[sizeof plan->path + 8];
    snprintf(path, sizeof path, "%s.lock", plan->path);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (fd < 0 || flock(fd, LOCK_EX) < 0)
        return error_set(err, "failed to lock %.200s: %s", path, strerror(errno));
    return 0;
}

int credit_accounts(const struct bill *bill, struct credit_options options,
                    struct page_options output, struct errmsg *err)
{
    struct plan plan = {.applies = options.applies};
    bool done = find_record(&plan, options.record_path, err) == 0 &&
                (!plan.applies || lock_record(&plan, err) == 0) &&
                account_limits_read(&plan.limits, err) == 0 && read_past(&plan, err) == 0;
    for (size_t i = 0; done && i < bill->jobs.count; i++)
        done =
            bill->jobs.items[i].waived_min <= 0 || add_job(&plan, &bill->jobs.items[i], err) == 0;
    done = done && (!plan.applies || apply(&plan, err) == 0) &&
           page_present(output, describe, print_json, &plan, err) == 0;
    credit_record_clear(&plan.record);
    names_clear(&plan.limits.accounts);
    names_clear(&plan.sums);
    names_clear(&plan.jobs);
    return done ? 0 : -1;
}
