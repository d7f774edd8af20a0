/* A comparison as a page and as JSON. */
#include <math.h>
#include <string.h>

#include "cli/cmd/compare/runs.h"
#include "cli/lib/json.h"
#include "cli/lib/page/page.h"
#include "common/util/utf8.h"

enum {
    LABEL_LENGTH = 24
};

/* The end of a path tells runs apart best. */
static const char *label_of(const struct compared_run *run)
{
    size_t length = strlen(run->path);
    const char *label = run->path + (length > LABEL_LENGTH ? length - LABEL_LENGTH : 0);
    while (utf8_continues(*label))
        label++;
    const char *slash = strchr(label, '/');
    return label > run->path && slash ? slash + 1 : label;
}

static void describe_warnings(const struct comparison *comparison, struct page *page)
{
    for (size_t i = 0; i < comparison->run_count; i++) {
        const struct compared_run *run = &comparison->runs[i];
        const struct compared_run *baseline = &comparison->runs[i % comparison->jobs];
        if (!run->complete)
            page_notice(page, "%s is incomplete, so it has no speed-up.", run->path);
        if (*run->program && *baseline->program && strcmp(run->program, baseline->program) != 0)
            page_notice(page, "%s is a run of %s, but its baseline %s is one of %s.", run->path,
                        run->program, baseline->path, baseline->program);
    }
}

static void describe_speed(const struct comparison *comparison, struct page *page)
{
    struct plot_bar bars[COMPARE_MAX_REPORTS];
    page_heading(page, "Speed");
    page_table(page, (const char *[]){"Run", ">Ranks", ">Hosts", ">Time", ">Speed-up", ">Computing",
                                      ">Slack", NULL});
    for (size_t i = 0; i < comparison->run_count; i++) {
        const struct compared_run *run = &comparison->runs[i];
        double ranks = (double)run->totals.ranks;
        page_cell(page, "%s", label_of(run));
        page_cell(page, "%zu", run->totals.ranks);
        page_cell(page, "%zu", run->hosts);
        page_cell(page, "%s", page_seconds(run->totals.longest_wall_s).text);
        page_cell(page, "%s", page_number(run->speedup, 3).text);
        page_cell(page, "%s", page_seconds(run->totals.useful_s / ranks).text);
        page_cell(page, "%s", page_seconds(run->totals.slack_s / ranks).text);
        bars[i] = (struct plot_bar){.label = label_of(run), .value = run->speedup};
    }
    page_bars(page, &(struct plot){"Speed-up", "times the baseline's speed", NULL, 1}, bars,
              comparison->run_count);
}

static void describe_efficiency(const struct comparison *comparison, struct page *page)
{
    page_heading(page, "Efficiency");
    page_table(page, (const char *[]){"Run", ">Parallel", ">Load balance", ">Communication", NULL});
    for (size_t i = 0; i < comparison->run_count; i++) {
        struct efficiency efficiency = efficiency_of(&comparison->runs[i].totals);
        page_cell(page, "%s", label_of(&comparison->runs[i]));
        page_cell(page, "%s", page_percent(efficiency.parallel).text);
        page_cell(page, "%s", page_percent(efficiency.load_balance).text);
        page_cell(page, "%s", page_percent(efficiency.communication).text);
    }
}

static void describe_sets(const struct comparison *comparison, struct page *page)
{
    bool any_energy = false, all_energy = true;
    for (size_t i = 0; i < comparison->run_count; i++) {
        any_energy |= !isnan(comparison->runs[i].joules);
        all_energy &= !isnan(comparison->runs[i].joules);
    }
    page_heading(page, "Throughput (STP) and energy efficiency (SEE)");
    page_table(page, (const char *[]){"Run", ">STP", any_energy ? ">SEE" : NULL, ">Watts", NULL});
    for (size_t first = 0; first < comparison->run_count; first += comparison->jobs) {
        const struct compared_set *set = &comparison->sets[first / comparison->jobs];
        const struct compared_run *runs = &comparison->runs[first];
        bool several = comparison->jobs > 1;
        page_cell(page, "%s%s%s%s", label_of(&runs[0]), several ? " + " : "",
                  several ? label_of(&runs[1]) : "", comparison->jobs > 2 ? " + ..." : "");
        page_cell(page, "%s", page_number(set->stp, 3).text);
        if (!any_energy)
            continue;
        page_cell(page, "%s", page_number(set->see, 3).text);
        page_cell(page, "%s", page_number(set->watts, 0).text);
    }
    if (!all_energy)
        page_paragraph(page, "SEE is unavailable where a report has no energy.");
}

void comparison_describe(const void *data, struct page *page)
{
    const struct comparison *comparison = data;
    page_title(page, "%zu runs side by side", comparison->run_count);
    describe_warnings(comparison, page);
    describe_speed(comparison, page);
    describe_efficiency(comparison, page);
    describe_sets(comparison, page);
}

static void append_run(json_object *list, const struct compared_run *run)
{
    struct efficiency efficiency = efficiency_of(&run->totals);
    double ranks = (double)run->totals.ranks;
    json_object *entry = json_append_object(list);
    json_put_text(entry, "file", run->path);
    json_put_text(entry, "program", *run->program ? run->program : NULL);
    json_put_flag(entry, "complete", run->complete);
    json_put_count(entry, "ranks", run->totals.ranks);
    json_put_count(entry, "hosts", run->hosts);
    json_put_number(entry, "wall_s", run->totals.longest_wall_s);
    json_put_number(entry, "compute_s", run->totals.useful_s / ranks);
    json_put_number(entry, "slack_s", run->totals.slack_s / ranks);
    json_put_number(entry, "speedup", run->speedup);
    json_put_number(entry, "parallel_efficiency", efficiency.parallel);
    json_put_number(entry, "load_balance", efficiency.load_balance);
    json_put_number(entry, "communication_efficiency", efficiency.communication);
    json_put_number(entry, "joules", run->joules);
}

void comparison_print_json(const void *data)
{
    const struct comparison *comparison = data;
    json_object *summary = json_object_new_object();
    json_object *runs = json_put_array(summary, "runs");
    for (size_t i = 0; i < comparison->run_count; i++)
        append_run(runs, &comparison->runs[i]);
    json_object *sets = json_put_array(summary, "sets");
    for (size_t i = 0; i < comparison->run_count / comparison->jobs; i++) {
        json_object *entry = json_append_object(sets);
        json_put_number(entry, "stp", comparison->sets[i].stp);
        json_put_number(entry, "see", comparison->sets[i].see);
        json_put_number(entry, "watts", comparison->sets[i].watts);
    }
    output_json(summary);
}
