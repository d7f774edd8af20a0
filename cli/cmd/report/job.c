#include "cli/cmd/report/job.h"

#include <dirent.h>
#include <regex.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/lib/output.h"
#include "cli/lib/scontrol.h"
#include "common/report/names.h"
#include "common/util/array.h"
#include "node/proc/child.h"

struct search {
    char job[48];
    const char *step; /* NULL for any */
    /* What Slurm says of the job; each is empty if it does not know it. */
    char number[16], state[32], directory[PATH_MAX];

    size_t count;
    struct job_report largest, latest;
    struct errmsg failure; /* of the last report that could not be used */
};

bool is_job_id(const char *text)
{
    regex_t pattern;
    if (regcomp(&pattern, "^[0-9]{1,10}(_[0-9]{1,10})?(\\.([0-9]{1,10}|" REPORT_SCRIPT_STEP "))?$",
                REG_EXTENDED | REG_NOSUB) != 0)
        return false;
    bool matches = regexec(&pattern, text, 0, NULL, 0) == 0;
    regfree(&pattern);
    return matches;
}

static void ask_slurm(struct search *search)
{
    const char *const commands[][7] = {
        {"squeue", "--noheader", "--states=all", "--Format=JobID:|,State:|,WorkDir:", "--jobs",
         search->job},
        {"sacct", "-nPX", "--format=JobIDRaw,State,WorkDir", "--jobs", search->job}};
    for (size_t i = 0; i < ARRAY_LENGTH(commands) && !*search->state; i++) {
        char *answer = child_output(commands[i], NULL);
        if (answer)
            sscanf(answer, "%15[0-9]|%31[^|]|%4095[^\n]", search->number, search->state,
                   search->directory);
        free(answer);
    }
}

static void keep(struct search *search, struct job_report *place, struct report *report,
                 const char *path)
{
    struct report *old = place->report;
    place->report = report;
    snprintf(place->path, sizeof place->path, "%s", path);
    if (old != search->largest.report && old != search->latest.report)
        report_destroy(old);
}

static double started(const struct report *report)
{
    return record_number(report->job, "started");
}

/* `run` is the end of the id that the report must have, or NULL. */
static void consider(struct search *search, const char *path, const char *run)
{
    struct report *report = report_load(path, &search->failure);
    if (!report)
        return;
    const char *id = record_text(report->job, "run");
    if (run &&
        !(id && strlen(id) >= strlen(run) && strcmp(id + strlen(id) - strlen(run), run) == 0)) {
        error_format(&search->failure, "its report %s has been replaced by another job's", path);
        report_destroy(report);
        return;
    }
    const struct report *largest = search->largest.report, *latest = search->latest.report;
    search->count++;
    if (!largest || report->totals.wall_s > largest->totals.wall_s)
        keep(search, &search->largest, report, path);
    if (!latest || started(report) > started(latest) ||
        (started(report) == started(latest) && !report_is_complete(report)))
        keep(search, &search->latest, report, path);
    if (report != search->largest.report && report != search->latest.report)
        report_destroy(report);
}

typedef void entry_visitor(struct search *search, const char *path);

static size_t visit_entries(struct search *search, const char *directory, const char *prefix,
                            entry_visitor *visit)
{
    size_t count = 0;
    DIR *entries = opendir(directory);
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        char path[PATH_MAX];
        if (entry->d_name[0] == '.' || strncmp(entry->d_name, prefix, strlen(prefix)) != 0 ||
            snprintf(path, sizeof path, "%s/%s", directory, entry->d_name) >= PATH_MAX)
            continue;
        count++;
        if (visit)
            visit(search, path);
    }
    if (entries)
        closedir(entries);
    return count;
}

/* A later run of the job may have taken the name, and renamed this run's report. */
static void follow_link(struct search *search, const char *link)
{
    char path[PATH_MAX] = "", renamed[PATH_MAX];
    const char *run = strrchr(link, '-') + 1;
    if (!strchr(basename(link), '-') || readlink(link, path, sizeof path - 1) < 0)
        return;
    size_t count = search->count;
    consider(search, path, run);
    if (search->count == count && report_name_with_run(path, strtoul(run, NULL, 16), renamed) &&
        access(renamed, F_OK) == 0)
        consider(search, renamed, run);
}

static void search_cluster(struct search *search, const char *directory)
{
    char prefix[80];
    snprintf(prefix, sizeof prefix, "%s.%s%s", search->job, search->step ? search->step : "",
             search->step ? "-" : "");
    visit_entries(search, directory, prefix, follow_link);
}

/* Clusters that share a home directory number their jobs independently. */
static void search_links(struct search *search)
{
    char directory[PATH_MAX], cluster[128], own[sizeof directory + sizeof cluster];
    if (!report_links_directory(directory))
        return;
    if (visit_entries(search, directory, "", NULL) > 1 &&
        scontrol_config("ClusterName", cluster, sizeof cluster, NULL) == 0) {
        snprintf(own, sizeof own, "%s/%s", directory, cluster);
        search_cluster(search, own);
    } else {
        visit_entries(search, directory, "", search_cluster);
    }
}

static void consider_file(struct search *search, const char *path)
{
    if (strcmp(strrchr(path, '.') ? strrchr(path, '.') : "", REPORT_EXTENSION) == 0)
        consider(search, path, NULL);
}

/* Under their default names. */
static void search_directory(struct search *search, const char *directory)
{
    char prefix[80];
    const char *job = *search->number ? search->number : search->job;
    snprintf(prefix, sizeof prefix, "weft-%s.%s%s", job, search->step ? search->step : "",
             search->step ? "." : "");
    visit_entries(search, directory, prefix, consider_file);
    snprintf(prefix, sizeof prefix, "weft-%s-", job);
    if (!search->step || strcmp(search->step, REPORT_SCRIPT_STEP) == 0)
        visit_entries(search, directory, prefix, consider_file);
}

static int explain_absence(const struct search *search, const char *id, struct errmsg *err)
{
    if (*search->failure.text)
        return error_set(err, "job %s: %s", id, search->failure.text);
    if (!*search->state)
        return error_set(err, "there is no file %s, and no report of such a job", id);
    if (strcmp(search->state, "PENDING") == 0)
        return error_set(err, "job %s has no report yet: it is pending", id);
    return error_set(err,
                     "found no report of job %s; only MPI programs that run with --slack write "
                     "one. If the site measures every job, see 'weft jobs --jobs %s'",
                     id, search->job);
}

int job_report_find(const char *id, struct job_report *found, struct errmsg *err)
{
    struct search search = {.step = strchr(id, '.') ? strchr(id, '.') + 1 : NULL};
    snprintf(search.job, sizeof search.job, "%.*s", (int)strcspn(id, "."), id);
    search_links(&search);
    if (search.count == 0) {
        ask_slurm(&search);
        search_directory(&search, *search.directory ? search.directory : ".");
    }
    if (search.count == 0)
        return explain_absence(&search, id, err);

    bool is_unfinished = !report_is_complete(search.latest.report);
    *found = is_unfinished ? search.latest : search.largest;
    if (search.latest.report != search.largest.report)
        report_destroy(is_unfinished ? search.largest.report : search.latest.report);
    if (is_unfinished)
        ask_slurm(&search);
    snprintf(found->state, sizeof found->state, "%s", is_unfinished ? search.state : "");
    if (search.count > 1)
        output_note("job %s has %zu reports; this is the %s, %s", id, search.count,
                    is_unfinished ? "latest" : "longest", found->path);
    return 0;
}
