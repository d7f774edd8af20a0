/* weft compare: runs side by side, with speed-up, STP and SEE. */
#include "cli/cmd/compare/runs.h"
#include "cli/lib/args.h"
#include "cli/lib/command.h"
#include "cli/lib/output.h"
#include "common/io/file.h"

static int compare(char *const paths[], size_t count, size_t jobs, struct page_options output,
                   struct errmsg *err)
{
    for (size_t i = 0; i < count; i++)
        if (file_refuse_same(paths[i], output.html_path, err) < 0)
            return -1;
    struct comparison comparison;
    if (comparison_load(&comparison, paths, count, jobs, err) < 0)
        return -1;
    return page_present(output, comparison_describe, comparison_print_json, &comparison, err);
}

static int run(int argc, char **argv)
{
    struct page_options output = {0};
    long jobs = 1;
    const struct arg args[] = {
        {"jobs", "N", "the files come in sets of N jobs that ran together (1)", .whole = &jobs,
         .min = 1, .max = COMPARE_MAX_REPORTS},
        {"html", "OUT", "also write a page", .text = &output.html_path},
        JSON_ARG(&output.json),
        {0},
    };
    const struct usage usage = {
        .command = "compare",
        .operands = "BASELINE FILE...",
        .about =
            "Compares reports by speed-up, throughput (STP) and energy efficiency\n"
            "(SEE) against the first. For two jobs, each run alone and then striped together:\n"
            "  weft compare --jobs 2 a.json b.json a-striped.json b-striped.json",
        .args = args,
        .min_operands = 2,
        .max_operands = -1,
    };
    int first = args_parse(&usage, argc, argv), count = argc - first;
    if (count > COMPARE_MAX_REPORTS) {
        output_note("too many files: %d, and the limit is %d", count, COMPARE_MAX_REPORTS);
        return STATUS_USAGE;
    }
    if (count % jobs != 0 || count == jobs) {
        output_note("--jobs %ld requires two or more sets of %ld files, but there are %d files",
                    jobs, jobs, count);
        return STATUS_USAGE;
    }
    struct errmsg err;
    if (compare(argv + first, (size_t)count, (size_t)jobs, output, &err) < 0)
        return output_failure(&err);
    return STATUS_OK;
}

const struct command command_compare = {"compare", "compare the reports of several runs", run};
