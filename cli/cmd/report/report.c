/* weft report: what the interposer measured, and what to try next. */
#include <stdio.h>
#include <unistd.h>

#include "cli/cmd/report/findings.h"
#include "cli/cmd/report/job.h"
#include "cli/lib/args.h"
#include "cli/lib/command.h"
#include "cli/lib/output.h"
#include "common/io/file.h"
#include "common/util/array.h"

static const struct report_section *const sections[] = {
    &report_section_criticality,
    &report_section_energy,
    &report_section_balance,
    &report_section_sharing,
    NULL,
};

static void put_title(const struct report *report, struct page *page)
{
    const char *program = record_text(report->job, "program");
    const char *job = record_text(report->job, "job");
    const char *step = record_text(report->job, "step");
    const struct host *first = report->hosts.all.items[0];
    char hosts[80], slurm[80] = "";
    if (report->hosts.all.count == 1)
        snprintf(hosts, sizeof hosts, "%s", first->named.name);
    else
        snprintf(hosts, sizeof hosts, "%zu hosts", report->hosts.all.count);
    if (job)
        snprintf(slurm, sizeof slurm, " (job %.32s%s%.32s)", job, step ? "." : "",
                 step ? step : "");
    page_title(page, "%.64s%s: %zu rank%s on %s for %s", program ? program : "MPI job", slurm,
               report->ranks.count, PLURAL(report->ranks.count), hosts,
               page_seconds(report->totals.longest_wall_s).text);
}

static void describe(const void *data, struct page *page)
{
    const struct findings *findings = data;
    put_title(findings->report, page);
    findings_describe(findings, page);
    for (const struct report_section *const *section = sections; *section; section++)
        (*section)->describe(findings->report, page);
}

static void print_json(const void *data)
{
    const struct findings *findings = data;
    json_object *summary = json_object_new_object();
    findings_summarise(findings, summary);
    for (const struct report_section *const *section = sections; *section; section++)
        (*section)->summarise(findings->report, summary);
    output_json(summary);
}

static int present(const char *operand, struct page_options output, struct errmsg *err)
{
    struct job_report found = {0};
    struct findings findings;
    if (is_job_id(operand) && access(operand, F_OK) < 0) {
        if (job_report_find(operand, &found, err) < 0)
            return -1;
        operand = found.path;
    }
    bool done = file_refuse_same(operand, output.html_path, err) == 0 &&
                (found.report || (found.report = report_load(operand, err))) &&
                findings_gather(&findings, found.report, err) == 0;
    findings.job_state = *found.state ? found.state : NULL;
    done = done && page_present(output, describe, print_json, &findings, err) == 0;
    report_destroy(found.report);
    return done ? 0 : -1;
}

static int run(int argc, char **argv)
{
    struct page_options output = {0};
    const struct arg args[] = {
        {"html", "OUT", "also write a page with a heat map of slack", .text = &output.html_path},
        {"details", NULL, "add longer tables, counters and the predictor's scores",
         .flag = &output.details},
        JSON_ARG(&output.json),
        {0},
    };
    const struct usage usage = {
        .command = "report",
        .operands = "JOBID[.STEP] | FILE...",
        .about = "Says how well a run used its ranks, who waited for whom and where, and what to\n"
                 "try next. FILE is the report that --slack or libweft.so wrote.",
        .args = args,
        .min_operands = 1,
        .max_operands = -1,
    };
    int first = args_parse(&usage, argc, argv), status = STATUS_OK;
    if (argc - first > 1 && (output.json || output.html_path)) {
        output_note("--json and --html take one report, and there are %d; see also 'weft compare'",
                    argc - first);
        return STATUS_USAGE;
    }
    for (int i = first; i < argc; i++) {
        struct errmsg err;
        if (i > first)
            putchar('\n');
        if (present(argv[i], output, &err) < 0)
            status = output_failure(&err);
    }
    return status;
}

const struct command command_report = {"report", "explain where an MPI run's time went", run};
