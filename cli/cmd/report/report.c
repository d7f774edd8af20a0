/* weft report: what the interposer measured, and what to try next. */
#include <stdio.h>

#include "cli/cmd/report/findings.h"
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

static void write_title(const struct report *report, char *title, size_t size)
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
    snprintf(title, size, "%.64s%s: %zu rank%s on %s for %s", program ? program : "MPI job", slurm,
             report->ranks.count, PLURAL(report->ranks.count), hosts,
             page_seconds(report->totals.longest_wall_s).text);
}

static int describe(const struct findings *findings, const char *html_path, struct errmsg *err)
{
    char title[320];
    write_title(findings->report, title, sizeof title);
    struct page *page = page_create(html_path, title, err);
    if (!page)
        return -1;
    findings_describe(findings, page);
    for (const struct report_section *const *section = sections; *section; section++)
        (*section)->describe(findings->report, page);
    return page_finish(page, err);
}

static void summarise(const struct findings *findings)
{
    json_object *summary = json_object_new_object();
    findings_summarise(findings, summary);
    for (const struct report_section *const *section = sections; *section; section++)
        (*section)->summarise(findings->report, summary);
    output_json(summary);
}

static int show(const struct report *report, const char *html_path, bool json, struct errmsg *err)
{
    struct findings findings;
    if (findings_gather(&findings, report, err) < 0 ||
        (html_path && describe(&findings, html_path, err) < 0))
        return -1;
    if (!json)
        return describe(&findings, NULL, err);
    summarise(&findings);
    return 0;
}

static int run(int argc, char **argv)
{
    const char *html_path = NULL;
    bool json = false;
    const struct arg args[] = {
        {"html", "OUT", "also write a page with a heat map of slack", .text = &html_path},
        {"json", NULL, "print JSON", .flag = &json},
        {0},
    };
    const struct usage usage = {
        .command = "report",
        .operands = "FILE",
        .about = "Says how well a run used its ranks, who waited for whom and where, and what to\n"
                 "try next. FILE is the report that --slack or libweft.so wrote.",
        .args = args,
        .min_operands = 1,
        .max_operands = 1,
    };
    int operand = args_parse(&usage, argc, argv);
    const char *path = argv[operand];

    struct errmsg err;
    if (file_refuse_same(path, html_path, &err) < 0)
        return output_failure(&err);
    struct report *report = report_load(path, &err);
    int result = report ? show(report, html_path, json, &err) : -1;
    report_destroy(report);
    return result < 0 ? output_failure(&err) : STATUS_OK;
}

const struct command command_report = {"report", "explain where an MPI run's time went", run};
