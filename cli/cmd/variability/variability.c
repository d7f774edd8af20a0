/* weft variability: whether equal work takes equal time. */
#include <string.h>
#include <sys/stat.h>

#include "cli/cmd/variability/study.h"
#include "cli/lib/args.h"
#include "cli/lib/command.h"
#include "cli/lib/output.h"
#include "common/io/file.h"
#include "common/io/lines.h"

#define MAX_BLANK_LINES 1000 /* before a report */

/* A pipe cannot be read twice, so it is assumed to be a table. */
static bool looks_like_report(const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return false;
    struct lines *lines = lines_open(path, NULL);
    const char *text = "";
    int found = lines ? 1 : 0;
    while (found > 0 && !text[strspn(text, " \t")] && lines_number(lines) < MAX_BLANK_LINES)
        found = lines_next(lines, &text, NULL);
    /* No table has a header past the limit of a line, but a minified report may. */
    bool is_report = found > 0 ? text[strspn(text, " \t")] == '{'
                               : found < 0 && (size_t)status.st_size > LINES_MAX_BYTES;
    lines_close(lines);
    return is_report;
}

static int load_study(struct study *study, const char *path, bool is_report, double threshold,
                      struct errmsg *err)
{
    if ((is_report ? study_read_report : study_read_table)(study, path, err) < 0)
        return -1;
    if (study_analyse(study, threshold, err) < 0)
        return error_wrap(err, "cannot analyse %s", path);
    return 0;
}

static int run(int argc, char **argv)
{
    struct page_options output = {0};
    double threshold_pct = 10;
    bool is_report = false;
    const struct arg args[] = {
        {"threshold", "PERCENT", "name ranks that are this much slower than most (10)",
         .number = &threshold_pct, .min = 0, .max = 10000},
        {"report", NULL, "FILE is a report; needed only for a pipe", .flag = &is_report},
        {"html", "OUT", "also write a page with the distributions", .text = &output.html_path},
        JSON_ARG(&output.json),
        {0},
    };
    const struct usage usage = {
        .command = "variability",
        .operands = "FILE",
        .about = "Says how the time for equal work varies between ranks and over time, what that\n"
                 "costs, and which cores and nodes are slow. FILE is a table with the columns\n"
                 "rank, iteration and seconds, as weft-varbench writes, or a report from --slack.",
        .args = args,
        .min_operands = 1,
        .max_operands = 1,
    };
    const char *path = argv[args_parse(&usage, argc, argv)];

    struct errmsg err;
    struct study study = {0};
    bool done = file_refuse_same(path, output.html_path, &err) == 0 &&
                load_study(&study, path, is_report || looks_like_report(path), threshold_pct / 100,
                           &err) == 0 &&
                page_present(output, study_describe, study_print_json, &study, &err) == 0;
    study_clear(&study);
    return done ? STATUS_OK : output_failure(&err);
}

const struct command command_variability = {"variability", "find slow cores, slow nodes and noise",
                                            run};
