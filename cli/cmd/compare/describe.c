/* A comparison as a page and as JSON. */
#include <math.h>
#include <string.h>

#include "cli/cmd/compare/runs.h"
#include "cli/lib/json.h"
#include "cli/lib/page/page.h"
#include "common/util/array.h"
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
    return label > run->path && slash && slash[1] ? slash + 1 : label;
}

static const char *verdict_of(const struct comparison *comparison, size_t index)
{
    static const char *const names[] = {[DIFFERENCE_UNKNOWN] = "not repeated",
                                        [DIFFERENCE_NOISE] = "within noise",
                                        [DIFFERENCE_FASTER] = "faster",
                                        [DIFFERENCE_SLOWER] = "slower"};
    const struct compared_run *run = &comparison->runs[index];
    if (run->repeats == 0)
        return run->failed > 0 ? "failed" : "too short";
    if (index < comparison->jobs)
        return "baseline";
    return isnan(run->speedup.value) ? "no baseline" : names[comparison_difference(run->speedup)];
}

static void describe_left_out(const struct compared_run *run, struct page *page)
{
    size_t left_out = run->failed + run->too_short;
    if (left_out == 1 && run->repeats == 0)
        page_notice(page, "%s is %s, so it has no speed-up.", run->path,
                    !run->complete ? "incomplete"
                    : run->failed  ? "of a program that failed"
                                   : "too short to judge");
    else if (left_out > 0)
        page_notice(page,
                    "%s: left out %zu of %zu runs; %zu failed, and %zu were too short to judge.",
                    run->path, left_out, left_out + run->repeats, run->failed, run->too_short);
    if (run->disturbed > 0)
        page_notice(page, "%s: in %zu run%s, other processes kept the ranks from their CPUs.",
                    run->path, run->disturbed, PLURAL(run->disturbed));
}

static void describe_warnings(const struct comparison *comparison, struct page *page)
{
    for (size_t i = 0; i < comparison->run_count; i++) {
        const struct compared_run *run = &comparison->runs[i];
        const struct compared_run *baseline = &comparison->runs[i % comparison->jobs];
        describe_left_out(run, page);
        if (*run->program && *baseline->program && strcmp(run->program, baseline->program) != 0)
            page_notice(page, "%s is a run of %s, but its baseline %s is one of %s.", run->path,
                        run->program, baseline->path, baseline->program);
    }
}

static void describe_speed(const struct comparison *comparison, struct page *page)
{
    struct plot_bar bars[COMPARE_MAX_REPORTS];
    page_heading(page, "Speed");
    page_table(page, (const char *[]){"Run", ">Ranks", ">Hosts", ">Time", ">Speed-up",
                                      "95% interval", "Verdict", NULL});
    bool any_single = false;
    for (size_t i = 0; i < comparison->run_count; i++) {
        const struct compared_run *run = &comparison->runs[i];
        struct ratio speedup = run->speedup;
        page_cell(page, "%s", label_of(run));
        page_cell(page, "%zu", run->ranks);
        page_cell(page, "%zu", run->hosts);
        page_cell(page, "%s", page_seconds(run->wall_s).text);
        page_cell(page, "%s", isfinite(speedup.value) ? page_number(speedup.value, 3).text : "-");
        if (isfinite(speedup.high))
            page_cell(page, "%.3g to %.3g", speedup.low, speedup.high);
        else
            page_cell(page, "-");
        page_cell(page, "%s", verdict_of(comparison, i));
        bars[i] = (struct plot_bar){label_of(run), speedup.value, speedup.low, speedup.high};
        any_single |= run->repeats == 1;
    }
    if (any_single)
        page_paragraph(page, "A single run cannot tell a gain from noise. Repeat each, and give a "
                             "directory of its reports, or use --runs.");
    page_bars(page, &(struct plot){"Speed-up", "times the baseline's speed", NULL, 1}, bars,
              comparison->run_count);
}

static void describe_time(const struct comparison *comparison, struct page *page)
{
    page_heading(page, "Time, as means over the runs");
    page_table(
        page, (const char *[]){"Run", ">Runs", "Modes", ">Computing", ">Slack", ">CPU time", NULL});
    for (size_t i = 0; i < comparison->run_count; i++) {
        const struct compared_run *run = &comparison->runs[i];
        page_cell(page, "%s", label_of(run));
        page_cell(page, "%zu", run->repeats);
        page_cell(page, "%s", *run->modes ? run->modes : "report");
        page_cell(page, "%s", page_seconds(run->compute_s).text);
        page_cell(page, "%s", page_seconds(run->slack_s).text);
        page_cell(page, "%s", page_seconds(run->cpu_s).text);
    }
}

static void describe_efficiency(const struct comparison *comparison, struct page *page)
{
    page_heading(page, "Efficiency");
    page_table(page, (const char *[]){"Run", ">Parallel", ">Load balance", ">Communication", NULL});
    for (size_t i = 0; i < comparison->run_count; i++) {
        const struct efficiency *efficiency = &comparison->runs[i].efficiency;
        page_cell(page, "%s", label_of(&comparison->runs[i]));
        page_cell(page, "%s", page_percent(efficiency->parallel).text);
        page_cell(page, "%s", page_percent(efficiency->load_balance).text);
        page_cell(page, "%s", page_percent(efficiency->communication).text);
    }
}

static void describe_sets(const struct comparison *comparison, struct page *page)
{
    bool any_energy = false, all_energy = true;
    for (size_t i = 0; i < comparison->run_count; i++) {
        any_energy |= !isnan(comparison->runs[i].joules);
        all_energy &= !isnan(comparison->runs[i].joules);
    }
    if (comparison->jobs == 1 && !any_energy)
        return; /* STP would repeat the speed-up */
    page_heading(page, "Throughput (STP) and energy efficiency (SEE)");
    page_table(page, (const char *[]){"Run", ">STP", any_energy ? ">SEE" : NULL, ">Watts", NULL});
    for (size_t first = 0; first < comparison->run_count; first += comparison->jobs) {
        const struct compared_set *set = &comparison->sets[first / comparison->jobs];
        const struct compared_run *runs = &comparison->runs[first];
        bool several = comparison->jobs > 1;
        page_cell(page, "%s%s%s%s", label_of(&runs[0]), several ? " + " : "",
                  several ? label_of(&runs[1]) : "", comparison->jobs > 2 ? " + ..." : "");
        page_cell(page, "%s", page_number(set->stp.value, 3).text);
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
    describe_time(comparison, page);
    describe_efficiency(comparison, page);
    describe_sets(comparison, page);
}

static void append_run(json_object *list, const struct compared_run *run, const char *verdict)
{
    json_object *entry = json_append_object(list);
    json_put_text(entry, "file", run->path);
    json_put_text(entry, "program", *run->program ? run->program : NULL);
    json_put_flag(entry, "complete", run->complete);
    json_put_text(entry, "modes", *run->modes ? run->modes : "report");
    json_put_count(entry, "runs", run->repeats);
    json_put_count(entry, "failed_runs", run->failed);
    json_put_count(entry, "short_runs", run->too_short);
    json_put_count(entry, "ranks", run->ranks);
    json_put_count(entry, "hosts", run->hosts);
    json_put_number(entry, "wall_s", run->wall_s);
    json_put_number(entry, "compute_s", run->compute_s);
    json_put_number(entry, "slack_s", run->slack_s);
    json_put_number(entry, "cpu_s", run->cpu_s);
    json_put_number(entry, "speedup", run->speedup.value);
    json_put_number(entry, "speedup_low", run->speedup.low);
    json_put_number(entry, "speedup_high", run->speedup.high);
    json_put_text(entry, "verdict", verdict);
    json_put_number(entry, "parallel_efficiency", run->efficiency.parallel);
    json_put_number(entry, "load_balance", run->efficiency.load_balance);
    json_put_number(entry, "communication_efficiency", run->efficiency.communication);
    json_put_number(entry, "joules", run->joules);
}

void comparison_print_json(const void *data)
{
    const struct comparison *comparison = data;
    json_object *summary = json_object_new_object();
    json_object *runs = json_put_array(summary, "runs");
    for (size_t i = 0; i < comparison->run_count; i++)
        append_run(runs, &comparison->runs[i], verdict_of(comparison, i));
    json_object *sets = json_put_array(summary, "sets");
    for (size_t i = 0; i < comparison->run_count / comparison->jobs; i++) {
        json_object *entry = json_append_object(sets);
        json_put_number(entry, "stp", comparison->sets[i].stp.value);
        if (isfinite(comparison->sets[i].stp.low)) {
            json_put_number(entry, "stp_low", comparison->sets[i].stp.low);
            json_put_number(entry, "stp_high", comparison->sets[i].stp.high);
        }
        json_put_number(entry, "see", comparison->sets[i].see);
        json_put_number(entry, "watts", comparison->sets[i].watts);
    }
    output_json(summary);
}
