/* A trial's result as a page. */
#include <math.h>

#include "cli/cmd/trial/trial.h"
#include "cli/lib/page/page.h"
#include "common/util/array.h"

static const double noticeable_launch_share = 0.02;
static const double widest_useful_interval = 2; /* its upper bound over its lower */

struct label {
    char text[96];
};

static struct label label_of(const struct trial_row *row)
{
    struct label label;
    if (row->partner)
        snprintf(label.text, sizeof label.text, "beside %.24s", row->partner->name);
    else
        snprintf(label.text, sizeof label.text, "%s", row->layout);
    return label;
}

static void put_ratio(struct page *page, struct ratio ratio)
{
    if (isfinite(ratio.low))
        page_cell(page, "%.2f (%.2f-%.2f)", ratio.value, ratio.low, ratio.high);
    else
        page_cell(page, "%s", isfinite(ratio.value) ? page_number(ratio.value, 2).text : "");
}

static void describe_rows(const struct trial_result *result, struct page *page)
{
    bool metered = isfinite(result->rows[0].see);
    page_heading(page, "Speed-up over compact, with 95%% intervals");
    page_table(page, (const char *[]){"Layout", ">Time", "This job", "Partner", "STP",
                                      metered ? ">SEE" : NULL, NULL});
    for (const struct trial_row *row = result->rows; row < result->rows + result->row_count;
         row++) {
        page_cell(page, "%s", label_of(row).text);
        page_cell(page, "%s", page_seconds(repeats_mean_s(series_repeats(row->series))).text);
        put_ratio(page, row->speedup);
        struct ratio partner = row->partner_speedup;
        put_ratio(page, page_is_html(page) ? partner : (struct ratio){partner.value, NAN, NAN});
        put_ratio(page, row->partner ? row->stp : partner);
        if (metered)
            page_cell(page, "%s", page_number(row->see, 2).text);
    }
}

static bool is_too_noisy(const struct trial_result *result)
{
    for (size_t i = 0; i < result->row_count; i++)
        if (result->rows[i].speedup.high > widest_useful_interval * result->rows[i].speedup.low)
            return true;
    return false;
}

static void plot_rows(const struct trial_result *result, struct page *page)
{
    struct label labels[ARRAY_LENGTH(result->rows)];
    struct plot_bar bars[ARRAY_LENGTH(result->rows)];
    for (size_t i = 0; i < result->row_count; i++) {
        struct ratio speedup = result->rows[i].speedup;
        labels[i] = label_of(&result->rows[i]);
        bars[i] = (struct plot_bar){labels[i].text, speedup.value, speedup.low, speedup.high};
    }
    page_bars(page, &(struct plot){"This job's speed-up", "times its compact speed", NULL, 1}, bars,
              result->row_count);
}

static void describe_verdict(const struct trial_result *result, struct page *page)
{
    const struct trial_verdict *verdict = &result->verdict;
    if (!verdict->gain_band)
        return;
    page_headline(page, "Class", job_class_names[verdict->class], NULL);
    page_headline(page, "Gain from a lane", verdict->gain_band, "mild below 1.2, high from 1.4");
    if (isfinite(verdict->pressure))
        page_headline(page, "Pressure", page_number(verdict->pressure, 2).text,
                      "on a partner, where STREAM's is 1");
    page_heading(page, "Advice");
    page_notice(page, "%s", result->advice);
    page_notice(page, "%s", result->ranks_advice);
}

static void describe_limits(const struct trial *trial, struct page *page)
{
    page_heading(page, "Notes");
    double launch_share = trial->launch_s / repeats_mean_s(series_repeats(&trial->job.compact));
    if (launch_share > noticeable_launch_share)
        page_paragraph(page,
                       "Launching takes about %.0f%% of a run, and pulls every speed-up towards 1.",
                       100 * fmin(launch_share, 1));
    if (trial->alloc.nodes == 1)
        page_paragraph(page, "On one node, compact means the first half of its cores. That "
                             "represents a full node only if the half consists of whole sockets.");
    if (isnan(series_watts(&trial->job.compact)))
        page_paragraph(page, "SEE is unavailable: %s.", trial->meter.reason.text);
    page_paragraph(page, "For 'weft profiles import' and 'weft replay': %s",
                   trial_path(trial, "speedups.csv").text);
}

void trial_describe(const void *data, struct page *page)
{
    const struct trial_result *result = data;
    const struct trial *trial = result->trial;
    const struct allocation *alloc = &trial->alloc;
    size_t runs = trial->job.compact.seconds.count;
    page_title(page, "Trial of %.64s: %ld rank%s, %ld node%s, %zu round%s", trial->job.name,
               alloc->tasks, PLURAL(alloc->tasks), alloc->nodes, PLURAL(alloc->nodes), runs,
               PLURAL(runs));
    if (!trial->complete)
        page_notice(page, "This trial is incomplete: it ended before its last run.");
    describe_verdict(result, page);
    describe_rows(result, page);
    if (is_too_noisy(result))
        page_notice(page, "The runs vary too much to rely on these figures, or to import them. "
                          "Give more --runs, or a longer input.");
    else
        plot_rows(result, page);
    describe_limits(trial, page);
}
