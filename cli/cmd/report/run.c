/* Which run a report is of, and how that ended. */
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "cli/cmd/report/findings.h"
#include "cli/lib/json.h"
#include "common/util/array.h"

#define SCREEN_COMMAND_BYTES 74

struct ending {
    const char *name, *words;
};

/* A rank that aborts or exits causes the signal that ends the others, so those come first. */
static const struct ending *ending_of(const struct report *report)
{
    static const struct ending early[] = {{"abort", "the program called MPI_Abort"},
                                          {"exit", "the program exited without MPI_Finalize"},
                                          {"signal", "a signal ended the program"},
                                          {"running", "the program was still running"}};
    static const struct ending finalized = {"finalize", "every rank that it covers had finished"};
    size_t first = ARRAY_LENGTH(early);
    for (size_t i = 0; i < report->ranks.count; i++)
        for (size_t j = 0; report->ranks.items[i].ended && j < first; j++)
            if (strcmp(report->ranks.items[i].ended, early[j].name) == 0)
                first = j;
    return first < ARRAY_LENGTH(early) ? &early[first] : &finalized;
}

/* NAN unless the program was still running. The start is known only to the second. */
static double age_s(const struct report *report)
{
    double updated = record_number(report->job, "started") + report->totals.longest_wall_s;
    if (strcmp(ending_of(report)->name, "running") != 0 || isnan(updated))
        return NAN;
    return fmax(round((double)time(NULL) - updated), 0);
}

static struct phrase words_of(const struct report *report, const char *key, const char *joint)
{
    struct phrase phrase = {""};
    json_object *list = record_member(report->job, key, json_type_array);
    for (size_t i = 0; list && i < json_object_array_length(list); i++) {
        const char *word = json_object_get_string(json_object_array_get_idx(list, i));
        size_t used = strlen(phrase.text);
        snprintf(phrase.text + used, sizeof phrase.text - used, "%s%s", i ? joint : "",
                 word ? word : "");
    }
    return phrase;
}

static void describe_identity(const struct report *report, struct page *page)
{
    bool detailed = page_is_detailed(page);
    struct phrase command = words_of(report, "command", " "),
                  modes = words_of(report, "modes", ",");
    if (!detailed && strlen(command.text) > SCREEN_COMMAND_BYTES)
        memcpy(command.text + SCREEN_COMMAND_BYTES - strlen("..."), "...", sizeof "...");
    if (*command.text)
        page_paragraph(page, "$ %s", command.text);

    char date[64] = "at an unknown time";
    double started = record_number(report->job, "started");
    time_t seconds = started > 0 && started < 1e11 ? (time_t)started : 0;
    const char *mpi = record_text(report->job, "mpi");
    if (seconds)
        strftime(date, sizeof date, "%F %R %Z", localtime(&seconds));
    if (seconds || mpi)
        page_paragraph(page, "Started %s, with --slack=%s and %.*s.", date,
                       *modes.text ? modes.text : "report",
                       mpi ? (int)MIN(strcspn(mpi, ","), 60) : 7, mpi ? mpi : "its MPI");
    const char *user = record_text(report->job, "user");
    const char *directory = record_text(report->job, "directory");
    if (detailed && directory)
        page_paragraph(page, "Run%s%s in %s.", user ? " by " : "", user ? user : "", directory);
}

/* Which ranks were inside MPI at that time distinguishes a deadlock from a rank that never arrived.
 */
static void describe_open_calls(const struct report *report, struct page *page)
{
    const struct rank *longest = NULL, *outside = NULL;
    size_t inside_count = 0, outside_count = 0;
    for (size_t i = 0; i < report->ranks.count; i++) {
        const struct rank *rank = &report->ranks.items[i];
        if (rank->stuck_in && (inside_count++ == 0 || rank->stuck_s > longest->stuck_s))
            longest = rank;
        if (rank->ended && !rank->stuck_in && outside_count++ == 0)
            outside = rank;
    }
    if (longest)
        page_paragraph(page, "Inside MPI at that time: %zu, longest rank %d, in %s for %s.",
                       inside_count, longest->number, longest->stuck_in,
                       page_seconds(longest->stuck_s).text);
    if (longest && outside)
        page_paragraph(page, "Outside MPI at that time: %zu, first rank %d on %s.", outside_count,
                       outside->number, outside->host->named.name);
}

static void describe_ending(const struct findings *findings, struct page *page)
{
    const struct report *report = findings->report;
    double status = record_number(report->job, "exit_status");
    if (status > 0)
        page_notice(page, "The program failed: rank 0 exited with status %.0f.", status);
    else if (report_is_complete(report) && status == 0)
        page_paragraph(page, "It ended normally.");
    if (report_is_complete(report))
        return;

    char covered[64] = "", age[64] = "";
    if (report_world_size(report) > report->ranks.count)
        snprintf(covered, sizeof covered, "it covers %zu of %zu ranks, and ", report->ranks.count,
                 report_world_size(report));
    if (isfinite(age_s(report)))
        snprintf(age, sizeof age, " at the last update, %s ago",
                 age_s(report) < 1 ? "under 1 s" : page_duration(age_s(report)).text);
    page_notice(page, "This report is incomplete: %s%s%s.", covered, ending_of(report)->words, age);
    if (findings->job_state)
        page_paragraph(page, "Slurm gives the job's state as %s.", findings->job_state);
    describe_open_calls(report, page);
}

void findings_describe_run(const struct findings *findings, struct page *page)
{
    describe_identity(findings->report, page);
    describe_ending(findings, page);
}

void findings_summarise_run(const struct findings *findings, json_object *summary)
{
    static const char *const copied[] = {"job", "step",      "started", "command",    "modes",
                                         "mpi", "directory", "user",    "exit_status"};
    const struct report *report = findings->report;
    for (size_t i = 0; i < ARRAY_LENGTH(copied); i++)
        json_object_object_add(summary, copied[i],
                               json_object_get(report_value(report, copied[i])));
    json_put_text(summary, "ended", ending_of(report)->name);
    json_put_number(summary, "age_s", age_s(report));
    json_put_text(summary, "job_state", findings->job_state);
}
