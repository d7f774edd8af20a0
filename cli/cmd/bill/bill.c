/* weft bill: charges that allow for a partner's slowdown, from Slurm's accounting. */
#include <math.h>
#include <unistd.h>

#include "cli/cmd/bill/charges.h"
#include "cli/cmd/bill/credit.h"
#include "cli/lib/args.h"
#include "cli/lib/command.h"
#include "cli/lib/json.h"
#include "cli/lib/page/page.h"
#include "common/io/table.h"
#include "common/util/array.h"

static const char *const grouping_names[] = {"job", "user", "account", NULL};

static const struct names *sums_by(const struct bill *bill, int grouping)
{
    return grouping == BY_USER ? &bill->users : &bill->accounts;
}

static void put_sum(json_object *object, const struct charge_sum *sum)
{
    json_put_count(object, "jobs", sum->jobs);
    json_put_count(object, "without_estimate", sum->without_estimate);
    json_put_number(object, "usual", sum->usual);
    json_put_number(object, "charge", sum->charge);
}

static void put_job(json_object *object, const struct job_charge *job)
{
    json_put_text(object, "job", job->id);
    json_put_text(object, "name", job->name);
    json_put_text(object, "user", job->user);
    json_put_text(object, "account", job->account);
    json_put_number(object, "cores", job->cores);
    json_put_number(object, "hours", job->hours);
    json_put_number(object, "shared_hours", job->shared_hours);
    json_put_number(object, "slowdown", job->slowdown.value);
    json_put_number(object, "slowdown_low", job->slowdown.low);
    json_put_number(object, "slowdown_high", job->slowdown.high);
    json_put_number(object, "usage_factor", job->usage_factor);
    json_put_number(object, "usual", job->usual);
    json_put_number(object, "charge", job->charge);
    json_put_text(object, "evidence", evidence_names[job->evidence]);
}

static void print_json(const void *data)
{
    const struct bill *bill = data;
    json_object *result = json_object_new_object();
    if (bill->by == BY_JOB || bill->by == BY_ALL) {
        json_object *jobs = json_put_array(result, "jobs");
        for (size_t i = 0; i < bill->jobs.count; i++)
            put_job(json_append_object(jobs), &bill->jobs.items[i]);
    }
    for (int grouping = BY_USER; grouping <= BY_ACCOUNT; grouping++) {
        if (bill->by != grouping && bill->by != BY_ALL)
            continue;
        json_object *array = json_put_array(result, grouping == BY_USER ? "users" : "accounts");
        for (size_t i = 0; i < sums_by(bill, grouping)->all.count; i++) {
            const struct charge_sum *sum = sums_by(bill, grouping)->all.items[i];
            json_object *object = json_append_object(array);
            json_put_text(object, grouping_names[grouping], sum->named.name);
            put_sum(object, sum);
        }
    }
    put_sum(json_put_object(result, "total"), &bill->total);
    output_json(result);
}

static void print_csv_job(const struct job_charge *job)
{
    const char *texts[] = {job->id, job->name, job->user, job->account};
    const double numbers[] = {job->cores,          job->hours, job->shared_hours,
                              job->slowdown.value, job->usual, job->charge};
    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++) {
        table_write_cell(stdout, texts[i]);
        putchar(',');
    }
    for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++) {
        if (isfinite(numbers[i]))
            printf("%.10g", numbers[i]);
        putchar(',');
    }
    fputs(evidence_names[job->evidence], stdout);
    if (isfinite(job->slowdown.value))
        printf(",%.10g,%.10g", job->slowdown.low, job->slowdown.high);
    printf("%s,%.10g\n", isfinite(job->slowdown.value) ? "" : ",,", job->usage_factor);
}

static void print_csv(const struct bill *bill)
{
    if (bill->by == BY_JOB || bill->by == BY_ALL) {
        puts("job,name,user,account,cores,hours,shared_hours,slowdown,usual,charge,evidence,"
             "slowdown_low,slowdown_high,usage_factor");
        for (size_t i = 0; i < bill->jobs.count; i++)
            print_csv_job(&bill->jobs.items[i]);
        return;
    }
    printf("%s,jobs,without_estimate,usual,charge\n", grouping_names[bill->by]);
    for (size_t i = 0; i < sums_by(bill, bill->by)->all.count; i++) {
        const struct charge_sum *sum = sums_by(bill, bill->by)->all.items[i];
        table_write_cell(stdout, sum->named.name);
        printf(",%zu,%zu,%.10g,%.10g\n", sum->jobs, sum->without_estimate, sum->usual, sum->charge);
    }
}

static void describe_jobs(const struct bill *bill, struct page *page)
{
    page_table(page, (const char *const[]){"Job", "User", "Account", ">Slowdown", "95% interval",
                                           ">Usual", ">Charge", "Evidence", "Name", NULL});
    for (size_t i = 0; i < bill->jobs.count; i++) {
        const struct job_charge *job = &bill->jobs.items[i];
        page_cell(page, "%s", job->id);
        page_cell(page, "%s", job->user);
        page_cell(page, "%s", job->account);
        bool known = isfinite(job->slowdown.value);
        page_cell(page, "%s", known ? page_percent(job->slowdown.value).text : "-");
        page_cell(page, known ? "%.0f%% to %.0f%%" : "-", 100 * job->slowdown.low,
                  100 * job->slowdown.high);
        page_cell(page, "%.4f", job->usual);
        page_cell(page, "%.4f", job->charge);
        page_cell(page, "%s", evidence_names[job->evidence]);
        page_cell(page, "%.60s", job->name);
    }
}

static void describe_sums(const struct bill *bill, int grouping, struct page *page)
{
    page_table(page, (const char *const[]){grouping == BY_USER ? "User" : "Account", ">Jobs",
                                           ">Without estimate", ">Usual", ">Charge", NULL});
    for (size_t i = 0; i < sums_by(bill, grouping)->all.count; i++) {
        const struct charge_sum *sum = sums_by(bill, grouping)->all.items[i];
        page_cell(page, "%s", sum->named.name);
        page_cell(page, "%zu", sum->jobs);
        page_cell(page, "%zu", sum->without_estimate);
        page_cell(page, "%.4f", sum->usual);
        page_cell(page, "%.4f", sum->charge);
    }
}

static void describe(const void *data, struct page *page)
{
    const struct bill *bill = data;
    page_title(page, "Bill");
    page_paragraph(page, "%zu finished %s charged %.4f, where the usual price is %.4f.",
                   bill->total.jobs, bill->total.jobs == 1 ? "job is" : "jobs are",
                   bill->total.charge, bill->total.usual);
    for (int grouping = BY_JOB; grouping < BY_ALL && bill->jobs.count > 0; grouping++) {
        if (bill->by != grouping && bill->by != BY_ALL)
            continue;
        page_heading(page, "By %s", grouping_names[grouping]);
        if (grouping == BY_JOB)
            describe_jobs(bill, page);
        else
            describe_sums(bill, grouping, page);
    }
    if (geteuid() != 0)
        page_paragraph(page, "This covers the jobs that Slurm lets you see.");
}

static int run(int argc, char **argv)
{
    struct sacct_query query = {0};
    struct bill bill = {.rate = 1, .by = BY_ALL};
    struct page_options output = {0};
    struct credit_options credit = {0};
    bool csv = false, credits = false;
    const struct arg args[] = {
        {"start", "TIME", "jobs that ended since this time (default: today)", .text = &query.start},
        {"end", "TIME", "jobs that ended before this time (default: now)", .text = &query.end},
        {"user", "LIST", "only these users' jobs", .text = &query.users},
        {"account", "LIST", "only these accounts' jobs", .text = &query.accounts},
        {"jobs", "LIST", "only these jobs, whenever they ended", .text = &query.jobs},
        {"by", "WHAT", "only the charges by job, user or account", .choice = &bill.by,
         .choices = grouping_names},
        {"rate", "L", "price of a core-hour (default 1)", .number = &bill.rate, .min = 1e-9,
         .max = 1e9},
        {"csv", NULL, "print CSV, by job unless --by says otherwise", .flag = &csv},
        {"credit", NULL, "show how what was waived would raise accounts' GrpTRESMins",
         .flag = &credits},
        {"apply", NULL, "with --credit, raise them; no job is credited twice",
         .flag = &credit.applies},
        {"record", "FILE", "the record of credits (default: in StateSaveLocation)",
         .text = &credit.record_path},
        JSON_ARG(&output.json),
        {0},
    };
    const struct usage usage = {
        .command = "bill",
        .about = "Reads finished jobs with sacct, and charges each for its time, less the\n"
                 "slowdown that a partner caused. A job without an estimate is marked, and pays\n"
                 "the usual price.",
        .args = args,
    };
    args_parse(&usage, argc, argv);
    if (output.json && csv) {
        output_note("give --json or --csv, not both");
        return STATUS_USAGE;
    }

    if (credits ? csv : credit.applies || credit.record_path) {
        output_note(credits ? "--credit cannot print CSV"
                            : "--apply and --record require --credit");
        return STATUS_USAGE;
    }

    struct errmsg err;
    int status = bill_read(&bill, &query, &err);
    if (status == 0 && credits)
        status = credit_accounts(&bill, credit, output, &err);
    else if (status == 0 && csv)
        print_csv(&bill);
    else if (status == 0)
        status = page_present(output, describe, print_json, &bill, &err);
    bill_clear(&bill);
    return status < 0 ? output_failure(&err) : STATUS_OK;
}

const struct command command_bill = {"bill", "charge jobs fairly, from Slurm's accounting", run};
