/* weft jobs: efficiency, waste, gain and slowdown over many jobs. */
#include "cli/cmd/jobs/period.h"
#include "cli/lib/args.h"
#include "cli/lib/command.h"
#include "cli/lib/output.h"

static int run(int argc, char **argv)
{
    struct sacct_query query = {0};
    struct period period = {.listed = 10};
    struct page_options output = {0};
    const struct arg args[] = {
        {"start", "TIME", "jobs that ended since this time (default: a week ago)",
         .text = &query.start},
        {"end", "TIME", "jobs that ended before this time (default: now)", .text = &query.end},
        {"by", "WHAT", "sum by application (the default), user or account", .choice = &period.by,
         .choices = job_grouping_names},
        {"user", "LIST", "only these users' jobs", .text = &query.users},
        {"account", "LIST", "only these accounts' jobs", .text = &query.accounts},
        {"partition", "LIST", "only these partitions' jobs", .text = &query.partitions},
        {"jobs", "LIST", "only these jobs, whenever they ended", .text = &query.jobs},
        {"top", "N", "rows in each table (default 10)", .whole = &period.listed, .min = 1,
         .max = PERIOD_MAX_LISTED},
        {"html", "OUT", "also write a page with plots", .text = &output.html_path},
        JSON_ARG(&output.json),
        {0},
    };
    const struct usage usage = {
        .command = "jobs",
        .about = "Reads finished jobs with sacct, and says what striping gained, who was slowed\n"
                 "and what wastes most. An application is a job name.",
        .args = args,
    };
    args_parse(&usage, argc, argv);
    if (query.end && !query.start && !query.jobs) {
        output_note("--end requires --start");
        return STATUS_USAGE;
    }
    if (!query.start && !query.jobs)
        query.start = "now-7days";

    struct errmsg err;
    bool done = period_read(&period, &query, &err) == 0 &&
                page_present(output, period_describe, period_print_json, &period, &err) == 0;
    period_clear(&period);
    return done ? STATUS_OK : output_failure(&err);
}

const struct command command_jobs = {"jobs", "sum up waste, gain and slowdown over many jobs", run};
