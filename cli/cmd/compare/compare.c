/* weft compare: runs side by side, with speed-up, STP and SEE. */
#include "cli/cmd/compare/runs.h"
#include "cli/lib/args.h"
#include "cli/lib/command.h"
#include "cli/lib/output.h"
#include "common/io/file.h"

static int compare(char *const paths[], size_t count, size_t jobs, size_t repeats,
                   struct page_options output, struct errmsg *err)
{
    for (size_t i = 0; i < count; i++)
        if (file_refuse_same(paths[i], output.html_path, err) < 0)
            return -1;
    static struct comparison comparison; /* too large for the stack */
    if (comparison_load(&comparison, paths, count, jobs, repeats, err) < 0)
        return -1;
    return page_present(output, comparison_describe, comparison_print_json, &comparison, err);
}

static int run(int argc, char **argv)
{
    struct page_options output = {0};
    long jobs = 1, repeats = 1;
    const struct arg args[] = {
        {"jobs", "N", "the files come in sets of N jobs that ran together (1)", .whole = &jobs,
         .min = 1, .max = COMPARE_MAX_REPORTS},
        {"runs", "N", "each run is repeated in N consecutive files (1)", .whole = &repeats,
         .min = 1, .max = COMPARE_MAX_REPEATS},
        {"html", "OUT", "also write a page", .text = &output.html_path},
        JSON_ARG(&output.json),
        {0},
    };
    const struct usage usage = {
        .command = "compare",
        .operands = "BASELINE FILE...",
        .about = "Compares reports by speed-up, throughput (STP) and energy efficiency (SEE)\n"
                 "against the first. Only repeated runs can tell a gain from noise: give a\n"
                 "directory of reports for each, or use --runs.\n"
                 "  weft compare plain/ sleep/\n"
                 "  weft compare --runs 3 plain-*.json sleep-*.json\n"
                 "For two jobs, each run alone and then striped together:\n"
                 "  weft compare --jobs 2 a.json b.json a-striped.json b-striped.json",
        .args = args,
        .min_operands = 2,
        .max_operands = -1,
    };
    int first = args_parse(&usage, argc, argv), count = argc - first;
    if (count % repeats != 0 || count == repeats) {
        output_note("--runs %ld requires two or more groups of %ld files, but there are %d files",
                    repeats, repeats, count);
        return STATUS_USAGE;
    }
    if (count / repeats > COMPARE_MAX_REPORTS) {
        output_note("too many files: %d, and the limit is %ld", count,
                    COMPARE_MAX_REPORTS * repeats);
        return STATUS_USAGE;
    }
    if (count % (jobs * repeats) != 0 || count == jobs * repeats) {
        output_note("--jobs %ld requires two or more sets of %ld files, but there are %d files",
                    jobs, jobs * repeats, count);
        return STATUS_USAGE;
    }
    struct errmsg err;
    if (compare(argv + first, (size_t)count, (size_t)jobs, (size_t)repeats, output, &err) < 0)
        return output_failure(&err);
    return STATUS_OK;
}

const struct command command_compare = {"compare", "compare the reports of several runs", run};
