/* A period's jobs as a page, which answers: what did striping gain, who was slowed, and what wastes
 * most. */
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/cmd/jobs/period.h"
#include "common/util/array.h"

#define HOUR_S 3600
#define DAY_S 86400
#define PLOT_POINTS 400
#define NAME_WIDTH 20

struct text {
    char text[96];
};

static struct page_value hours(double seconds)
{
    double size = fabs(seconds) / HOUR_S;
    if (isnan(seconds))
        return (struct page_value){"-"};
    if (size >= 100 || size == 0)
        return page_whole(seconds / HOUR_S);
    return page_number(seconds / HOUR_S, size >= 1 ? 1 : size >= 0.01 ? 3 : 5);
}

static struct page_value percent(double share)
{
    return isnan(share) ? (struct page_value){"-"} : page_percent(share);
}

static struct text range(struct interval interval, struct page_value (*format)(double))
{
    struct text range = {"-"};
    struct page_value low = format(interval.low), high = format(interval.high);
    bool differ = strcmp(low.text, high.text) != 0;
    if (isfinite(interval.value))
        snprintf(range.text, sizeof range.text, "%s%s%s", low.text, differ ? " to " : "",
                 differ ? high.text : "");
    return range;
}

static const char *group_title(const struct period *period)
{
    return (const char *[]){"Application", "User", "Account"}[period->by];
}

static void put_name(struct page *page, const char *name)
{
    page_cell(page, "%.*s", page_is_html(page) ? 4 * NAME_WIDTH : NAME_WIDTH,
              *name ? name : "(none)");
}

/* The groups for which a figure is largest in size, without those for which it is 0 or unknown. */
struct ranking {
    const struct job_group *groups[PERIOD_MAX_LISTED];
    struct interval figures[PERIOD_MAX_LISTED];
    size_t count;
};

typedef struct interval figure_getter(const struct job_sums *sums);

static void rank_groups(struct ranking *ranking, const struct period *period, figure_getter *get)
{
    ranking->count = 0;
    for (size_t i = 0; i < period->groups.all.count; i++) {
        const struct job_group *group = period->groups.all.items[i];
        struct interval figure = get(&group->sums);
        if (!(fabs(figure.value) > 0))
            continue;
        size_t place = ranking->count, limit = (size_t)period->listed;
        ranking->count = MIN(place + 1, limit);
        for (; place > 0 && fabs(ranking->figures[place - 1].value) < fabs(figure.value); place--)
            if (place < limit) {
                ranking->groups[place] = ranking->groups[place - 1];
                ranking->figures[place] = ranking->figures[place - 1];
            }
        if (place < limit) {
            ranking->groups[place] = group;
            ranking->figures[place] = figure;
        }
    }
}

static void plot_ranking(struct page *page, const struct ranking *ranking, const char *title)
{
    struct plot_bar bars[PERIOD_MAX_LISTED];
    for (size_t i = 0; i < ranking->count; i++) {
        struct interval figure = ranking->figures[i];
        bars[i] = (struct plot_bar){ranking->groups[i]->named.name, figure.value / HOUR_S,
                                    figure.low / HOUR_S, figure.high / HOUR_S};
    }
    page_bars(page, &(struct plot){title, "core-hours", NULL, 0}, bars, ranking->count);
}

static void describe_headlines(const struct job_sums *total, struct page *page)
{
    char note[160];
    struct interval efficiency = job_sums_cpu_efficiency(total);
    struct interval waiting = job_sums_waiting_s(total), gain = job_sums_gain_s(total);
    snprintf(note, sizeof note, "%s measured", percent(job_sums_coverage(total)).text);
    page_headline(page, "Core-hours", hours(total->allocated_s).text, note);
    snprintf(note, sizeof note, "%s in all jobs", range(efficiency, percent).text);
    page_headline(page, "CPU efficiency", percent(efficiency.value).text,
                  isnan(efficiency.value) ? "not measured" : note);
    snprintf(note, sizeof note, "core-hours; up to %s in all jobs", hours(waiting.high).text);
    page_headline(page, "Lost to waiting", hours(waiting.value).text,
                  isnan(waiting.value) ? "not measured" : note);
    snprintf(note, sizeof note, "core-hours; %s", range(gain, hours).text);
    page_headline(page, "Gained on lanes", hours(gain.value).text,
                  isnan(gain.value) ? "not known" : note);
    snprintf(note, sizeof note, "of %s on lanes", page_whole(total->lane_jobs).text);
    page_headline(page, "Jobs slowed", page_whole(job_sums_slowed_jobs(total)).text, note);
}

static void describe_gain(const struct period *period, struct ranking *ranking, struct page *page)
{
    const struct job_sums *total = &period->total;
    struct interval gain = job_sums_gain_s(total);
    page_heading(page, "What striping and spreading gained");
    if (total->lane_jobs == 0) {
        page_paragraph(page, "No job ran on lanes.");
        return;
    }
    if (total->compared_jobs == 0) {
        page_paragraph(page,
                       "It is not known: no job on lanes has compact runs to compare with. That "
                       "takes three runs in all, with the same user, job name, size and input.");
        return;
    }
    page_notice(page,
                "%s: the jobs that can be compared held %s core-hours, and as written would have "
                "held %s. They are %s of the %s on lanes.",
                gain.low > 0    ? "A gain"
                : gain.high < 0 ? "A loss"
                                : "No clear gain or loss",
                hours(total->compared_allocated_s).text,
                hours(total->compared_allocated_s + gain.value).text,
                page_whole(total->compared_jobs).text, page_whole(total->lane_jobs).text);
    rank_groups(ranking, period, job_sums_gain_s);
    plot_ranking(page, ranking, "Gained on lanes");
    page_table(page, (const char *[]){group_title(period), ">Compared", ">Gained", "95% interval",
                                      "Basis", NULL});
    for (size_t i = 0; i < ranking->count; i++) {
        const struct job_sums *sums = &ranking->groups[i]->sums;
        put_name(page, ranking->groups[i]->named.name);
        page_cell(page, "%s of %s", page_whole(sums->compared_jobs).text,
                  page_whole(sums->lane_jobs).text);
        page_cell(page, "%s", hours(ranking->figures[i].value).text);
        page_cell(page, "%s", range(ranking->figures[i], hours).text);
        page_cell(page, "%s", period_gain_basis(sums));
    }
    page_paragraph(page,
                   "Gains are core-hours, against compact runs since %d days before the "
                   "period. Lanes that stood idle beside a striped job are not counted.",
                   PERIOD_BASELINE_DAYS);
}

static struct interval lost_s(const struct job_sums *sums)
{
    return sums->lost_s;
}

static void describe_slowed(const struct period *period, struct ranking *ranking, struct page *page)
{
    if (period->total.lane_jobs == 0)
        return;
    page_heading(page, "Who was slowed");
    if (period->slowed.count == 0) {
        page_paragraph(page, "No job is known to have lost over 5%% of its speed.");
        return;
    }
    rank_groups(ranking, period, lost_s);
    page_table(page, (const char *[]){group_title(period), ">Jobs slowed", ">Core-hours lost",
                                      "95% interval", NULL});
    for (size_t i = 0; i < ranking->count; i++) {
        const struct job_sums *sums = &ranking->groups[i]->sums;
        put_name(page, ranking->groups[i]->named.name);
        page_cell(page, "%s of %s", page_whole(job_sums_slowed_jobs(sums)).text,
                  page_whole(sums->lane_jobs).text);
        page_cell(page, "%s", hours(sums->lost_s.value).text);
        page_cell(page, "%s", range(sums->lost_s, hours).text);
    }
    page_table(page,
               (const char *[]){"Job", "User", ">Slowdown", "95% interval", "Basis", "Name", NULL});
    for (size_t i = 0; i < period->slowed.count; i++) {
        const struct slowed_job *job = &period->slowed.items[i];
        page_cell(page, "%s", job->id);
        page_cell(page, "%s", job->user);
        page_cell(page, "%s", percent(job->slowdown.value).text);
        page_cell(page, "%s", range(job->slowdown, percent).text);
        page_cell(page, "%s", slowdown_basis_names[job->basis]);
        put_name(page, job->name);
    }
    page_paragraph(page,
                   "A measured or self-reported slowdown is against an idle lane, so the job "
                   "may still have beaten its compact runs. One by run time is against those.");
}

/* Allocated and not used for work; or only waiting, where an earlier release measured no more. */
static struct interval wasted_s(const struct job_sums *sums)
{
    double wasted_s = fmax(sums->working.whole - sums->working.part, sums->waiting.part);
    return (struct interval){wasted_s, wasted_s, wasted_s};
}

static void describe_waste(const struct period *period, struct ranking *ranking, struct page *page)
{
    page_heading(page, "What wastes most");
    if (period->total.waiting.jobs == 0) {
        page_paragraph(page, "No job was measured. Users can give --slack, and slack=report in "
                             "plugstack.conf measures every MPI step.");
        return;
    }
    rank_groups(ranking, period, wasted_s);
    plot_ranking(page, ranking, "Measured as waiting or idle");
    page_table(page, (const char *[]){group_title(period), ">Wasted", ">Waiting", ">Up to",
                                      ">CPU efficiency", "95% interval", NULL});
    for (size_t i = 0; i < ranking->count; i++) {
        const struct job_sums *sums = &ranking->groups[i]->sums;
        put_name(page, ranking->groups[i]->named.name);
        page_cell(page, "%s", hours(ranking->figures[i].value).text);
        page_cell(page, "%s", hours(job_sums_waiting_s(sums).value).text);
        page_cell(page, "%s", hours(job_sums_waiting_s(sums).high).text);
        page_cell(page, "%s", percent(job_sums_cpu_efficiency(sums).value).text);
        page_cell(page, "%s", range(job_sums_cpu_efficiency(sums), percent).text);
    }
    page_paragraph(page,
                   "Wasted core-hours were measured as waiting in MPI or idle. The upper bound "
                   "and the interval take the time that was not measured to be like the rest.");
}

static void plot_days(const struct period *period, struct page *page)
{
    double span_s = (double)(period->last_end - period->first_end);
    double unit_s = span_s > 3 * DAY_S ? DAY_S : span_s > 3 * HOUR_S ? HOUR_S : 60;
    double step_s = unit_s * (floor(span_s / unit_s / PLOT_POINTS) + 1);
    double times[PLOT_POINTS], allocated[PLOT_POINTS] = {0}, waiting[PLOT_POINTS] = {0};
    size_t count = (size_t)(span_s / step_s) + 1;
    if (count < 2)
        return;
    for (size_t i = 0; i < period->ends.count; i++) {
        const struct job_end *end = &period->ends.items[i];
        size_t point = (size_t)((double)(end->time - period->first_end) / step_s);
        allocated[point] += end->allocated_s / HOUR_S;
        waiting[point] += end->waiting_s / HOUR_S;
    }
    for (size_t i = 0; i < count; i++)
        times[i] = (double)i * step_s / unit_s;
    struct plot_line lines[] = {{"all", times, allocated, count},
                                {"measured as waiting", times, waiting, count}};
    const char *unit = unit_s == DAY_S ? "days" : unit_s == HOUR_S ? "hours" : "minutes";
    page_lines(page, &(struct plot){"Core-hours, by when the jobs ended", unit, "core-hours", 0},
               lines, ARRAY_LENGTH(lines));
}

static void describe_use(const struct period *period, struct page *page)
{
    size_t shown = MIN(period->groups.all.count, (size_t)period->listed);
    page_heading(page, "Who used most");
    plot_days(period, page);
    page_table(page, (const char *[]){group_title(period), ">Jobs", ">On lanes", ">Core-hours",
                                      ">Measured", NULL});
    for (size_t i = 0; i < shown; i++) {
        const struct job_group *group = period->groups.all.items[i];
        put_name(page, group->named.name);
        page_cell(page, "%s", page_whole(group->sums.jobs).text);
        page_cell(page, "%s", page_whole(group->sums.lane_jobs).text);
        page_cell(page, "%s", hours(group->sums.allocated_s).text);
        page_cell(page, "%s", percent(job_sums_coverage(&group->sums)).text);
    }
    if (shown < period->groups.all.count)
        page_paragraph(page, "There are %zu more; see --top or --json.",
                       period->groups.all.count - shown);
}

static struct text date(time_t time)
{
    struct text date;
    strftime(date.text, sizeof date.text, "%F %R", localtime(&time));
    return date;
}

void period_describe(const void *data, struct page *page)
{
    static struct ranking ranking;
    const struct period *period = data;
    if (period->total.jobs == 0) {
        page_title(page, "No job ended in this period");
    } else {
        page_title(page, "What %s job%s gained and wasted", page_whole(period->total.jobs).text,
                   PLURAL(period->total.jobs));
        page_paragraph(page, "The period runs from %s to %s, by when the jobs ended.",
                       date(period->first_end).text, date(period->last_end).text);
        describe_headlines(&period->total, page);
        describe_gain(period, &ranking, page);
        describe_slowed(period, &ranking, page);
        describe_waste(period, &ranking, page);
        describe_use(period, page);
    }
    if (period->damaged > 0)
        page_notice(page, "Left out: the damaged measurements of %zu job%s.", period->damaged,
                    PLURAL(period->damaged));
    if (geteuid() != 0)
        page_paragraph(page, "This covers the jobs that Slurm lets you see.");
}
