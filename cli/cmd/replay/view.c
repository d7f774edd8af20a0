/* A replay's results as a page. */
#include "cli/cmd/replay/results.h"

#include <math.h>
#include <stdio.h>

#include "cli/lib/page/page.h"
#include "common/util/array.h"

#define PLOT_POINTS 400

static void show_time(struct page *page, const char *label, double value_s, double compact_s)
{
    char note[64];
    snprintf(note, sizeof note, "%+.1f%% against compact", 100 * (value_s / compact_s - 1));
    page_headline(page, label, page_duration(value_s).text, note);
}

static void show_headline(struct page *page, const struct replay_results *results)
{
    const struct replay_setup *setup = &results->setup;
    const struct replay_metrics *own = &results->of[setup->policy].metrics;
    const struct replay_metrics *compact = &results->of[REPLAY_COMPACT].metrics;
    page_paragraph(page,
                   "Every figure is simulated: %d job%s on %d node%s, with EASY backfill and the "
                   "speed-ups of %d application%s. The seed is %llu.",
                   setup->job_count, PLURAL(setup->job_count), setup->nodes, PLURAL(setup->nodes),
                   results->apps->count, PLURAL(results->apps->count),
                   (unsigned long long)setup->seed);
    if (setup->policy == REPLAY_COMPACT)
        return;
    page_heading(page, "The %s policy", replay_policy_names[setup->policy]);
    show_time(page, "Makespan", own->makespan_s, compact->makespan_s);
    show_time(page, "Mean turnaround", own->mean_turnaround_s, compact->mean_turnaround_s);
    page_headline(page, "Jobs striped",
                  page_percent((double)own->striped_jobs / setup->job_count).text, NULL);
    page_headline(page, "Jobs slowed",
                  page_percent((double)own->slowed_jobs / setup->job_count).text,
                  "by more than 5%");
}

static void show_table(struct page *page, const struct replay_results *results)
{
    static const char *const columns[] = {
        "Policy",       ">Makespan",    ">Turnaround", ">Max wait",
        ">B. slowdown", ">Utilisation", ">Slowed",     NULL};
    page_heading(page, "Policies");
    page_table(page, columns);
    for (int policy = 0; policy < REPLAY_POLICY_COUNT; policy++) {
        const struct replay_metrics *metrics = &results->of[policy].metrics;
        if (!results->of[policy].outcomes)
            continue;
        page_cell(page, "%s", replay_policy_names[policy]);
        page_cell(page, "%s", page_duration(metrics->makespan_s).text);
        page_cell(page, "%s", page_duration(metrics->mean_turnaround_s).text);
        page_cell(page, "%s", page_duration(metrics->max_wait_s).text);
        page_cell(page, "%.2f", metrics->mean_bounded_slowdown);
        page_cell(page, "%s", page_percent(metrics->utilisation).text);
        page_cell(page, "%d", metrics->slowed_jobs);
    }
    page_paragraph(page, "Turnaround and bounded slowdown are means. A slowed job ran over 5%% "
                         "longer than it does on compact nodes.");
}

/* `offset` is that of a double in struct replay_metrics. */
static void plot_metric(struct page *page, const struct replay_results *results, const char *title,
                        size_t offset)
{
    struct plot_bar bars[REPLAY_POLICY_COUNT];
    size_t count = 0;
    for (int policy = 0; policy < REPLAY_POLICY_COUNT; policy++) {
        const double *value = (const double *)((const char *)&results->of[policy].metrics + offset);
        if (results->of[policy].outcomes)
            bars[count++] = (struct plot_bar){replay_policy_names[policy], .value = *value};
    }
    for (size_t i = count; i-- > 0;)
        bars[i].value /= bars[REPLAY_COMPACT].value;
    page_bars(page, &(struct plot){title, "against compact (simulated)", NULL, 0}, bars, count);
}

static void plot_slowed(struct page *page, const struct replay_results *results)
{
    struct plot_bar bars[REPLAY_POLICY_COUNT];
    size_t count = 0;
    for (int policy = 0; policy < REPLAY_POLICY_COUNT; policy++)
        if (results->of[policy].outcomes)
            bars[count++] = (struct plot_bar){replay_policy_names[policy],
                                              .value = results->of[policy].metrics.slowed_jobs};
    page_bars(page, &(struct plot){"Jobs slowed by over 5%", "jobs (simulated)", NULL, 0}, bars,
              count);
}

static void plot_queue(struct page *page, const struct replay_results *results)
{
    double end_s = 0, hours[PLOT_POINTS], waiting[REPLAY_POLICY_COUNT][PLOT_POINTS + 1] = {{0}};
    struct plot_line lines[REPLAY_POLICY_COUNT];
    size_t count = 0;
    for (int policy = 0; policy < REPLAY_POLICY_COUNT; policy++)
        end_s = fmax(end_s, results->of[policy].metrics.makespan_s);
    double step_s = end_s / (PLOT_POINTS - 1);
    for (int point = 0; point < PLOT_POINTS; point++)
        hours[point] = point * step_s / 3600;

    for (int policy = 0; policy < REPLAY_POLICY_COUNT; policy++) {
        const struct replay_outcome *outcomes = results->of[policy].outcomes;
        if (!outcomes)
            continue;
        for (int i = 0; i < results->setup.job_count; i++) {
            waiting[policy][(int)ceil(results->setup.jobs[i].submit_s / step_s)]++;
            waiting[policy][(int)ceil(outcomes[i].start_s / step_s)]--;
        }
        for (int point = 1; point < PLOT_POINTS; point++)
            waiting[policy][point] += waiting[policy][point - 1];
        lines[count++] =
            (struct plot_line){replay_policy_names[policy], hours, waiting[policy], PLOT_POINTS};
    }
    page_lines(page, &(struct plot){"Jobs in the queue", "hours (simulated)", "jobs", 0}, lines,
               count);
}

static void plot_speedups(struct page *page, const struct replay_results *results)
{
    size_t jobs = (size_t)results->setup.job_count, count = 0;
    struct plot_sample samples[REPLAY_POLICY_COUNT];
    double *values = calloc(jobs, REPLAY_POLICY_COUNT * sizeof *values), *next = values;
    for (int policy = 0; values && policy < REPLAY_POLICY_COUNT; policy++) {
        const struct replay_outcome *outcomes = results->of[policy].outcomes;
        double *first = next;
        for (size_t i = 0; outcomes && i < jobs; i++)
            if (outcomes[i].striped)
                *next++ = results->setup.jobs[i].run_s / (outcomes[i].end_s - outcomes[i].start_s);
        if (next > first)
            samples[count++] =
                (struct plot_sample){replay_policy_names[policy], first, (size_t)(next - first)};
    }
    if (count > 0)
        page_distributions(page,
                           &(struct plot){"Speed of the striped jobs",
                                          "against compact nodes (simulated)", NULL, 1},
                           samples, count);
    free(values);
}

void trace_describe_notes(const struct trace *trace, const struct replay_setup *setup,
                          struct page *page)
{
    if (trace->never_ran > 0)
        page_paragraph(page, "Skipped: %zu job%s that never ran, or had not ended.",
                       trace->never_ran, PLURAL(trace->never_ran));
    if (trace->other_partitions > 0)
        page_paragraph(page, "Skipped: %zu job%s of other partitions.", trace->other_partitions,
                       PLURAL(trace->other_partitions));
    if (trace->mixes_partitions)
        page_notice(page, "The trace has jobs of several partitions, which are replayed as one; "
                          "choose one with --partition.");
    double load = replay_offered_load(setup);
    if (load > 1 && isfinite(load))
        page_notice(page,
                    "The jobs ask for %.2f times what the cluster can run, so the queue keeps "
                    "growing and waiting times mean little; check --nodes, --cores-per-node and "
                    "--partition.",
                    load);
    if (trace->ragged > 0)
        page_notice(page,
                    "Skipped: %zu line%s with more or fewer cells than the header, as a '|' or a "
                    "newline in a job's name causes. Without --trace, such jobs are read too.",
                    trace->ragged, PLURAL(trace->ragged));
    if (trace->too_large > 0)
        page_notice(page, "Skipped: %zu job%s larger than the cluster.", trace->too_large,
                    PLURAL(trace->too_large));
}

static void show_notes(struct page *page, const struct replay_results *results)
{
    const struct trace *trace = results->trace;
    int missing = results->apps->missing_pairs;
    if (trace->drawn > 0)
        page_paragraph(page,
                       "The application of %zu job%s was chosen at random; try several seeds.",
                       trace->drawn, PLURAL(trace->drawn));
    if (missing > 0)
        page_paragraph(page, "The table lacks %d pair%s; the missing speed-ups were estimated.",
                       missing, PLURAL(missing));
    trace_describe_notes(trace, &results->setup, page);
}

struct replay_verdict replay_results_verdict(const struct replay_results *results)
{
    return replay_judge(&results->setup, &results->of[REPLAY_COMPACT].metrics,
                        &results->of[results->setup.policy].metrics, 1);
}

void replay_describe(const void *data, struct page *page)
{
    const struct replay_results *results = data;
    page_title(page, "Replay of a trace (simulated)");
    show_headline(page, results);
    show_table(page, results);
    if (page_is_html(page)) {
        plot_metric(page, results, "Makespan", offsetof(struct replay_metrics, makespan_s));
        plot_metric(page, results, "Mean turnaround",
                    offsetof(struct replay_metrics, mean_turnaround_s));
        plot_metric(page, results, "Mean bounded slowdown",
                    offsetof(struct replay_metrics, mean_bounded_slowdown));
        plot_metric(page, results, "Utilisation", offsetof(struct replay_metrics, utilisation));
        plot_slowed(page, results);
        plot_queue(page, results);
        plot_speedups(page, results);
    }
    show_notes(page, results);
    if (results->setup.policy == REPLAY_COMPACT)
        return;
    struct replay_verdict verdict = replay_results_verdict(results);
    page_heading(page, "Verdict: %s", verdict_words(&verdict).name);
    page_paragraph(page, "With these speed-ups, %s.", verdict_words(&verdict).reason);
}
