#include "cli/cmd/replay/scenarios.h"

#include "common/util/array.h"

/* Each draw gives the site's applications other rows of the table. */
#define MAX_DRAWS 3

enum {
    NO_GAIN,
    GORDON,
    SCENARIO_COUNT
};

#define ROW(name, beside, value)                                                                   \
    {                                                                                              \
        .job = (name), .partner = (beside), .speedup = (value)                                     \
    }

static const struct speedup_row no_gain[] = {
    ROW("a", "a", 1), ROW("a", "b", 1), ROW("b", "a", 1), ROW("b", "b", 1), {0}};

/* Measured at 1,024 ranks on SDSC's Gordon. The midpoints of the ranges in table 2.1 of Breslow's
 * dissertation (UC San Diego, 2016). */
static const struct speedup_row gordon[] = {
    ROW("GTC", "GTC", 0.8727),       ROW("GTC", "LAMMPS", 1.1559),
    ROW("GTC", "MILC", 1.0572),      ROW("LAMMPS", "GTC", 0.9838),
    ROW("LAMMPS", "LAMMPS", 1.0059), ROW("LAMMPS", "MILC", 0.9639),
    ROW("MILC", "GTC", 1.2197),      ROW("MILC", "LAMMPS", 1.3295),
    ROW("MILC", "MILC", 0.9837),     {0}};

static const struct scenario {
    const char *name, *meaning;
    const struct speedup_row *rows;
    int draws;
} scenarios[SCENARIO_COUNT] = {
    {"no gain", "no job is faster or slower on a lane, so it shows what trying costs", no_gain, 1},
    {"Gordon",
     "each application is taken at random to be like GTC, LAMMPS or MILC, with the speed-ups "
     "published for SDSC's Gordon",
     gordon, MAX_DRAWS},
};

struct outcome {
    const struct site_history *history;
    struct trace trace; /* of the last replay */
    struct replay_setup setup;
    struct replay_metrics compact, replays[SCENARIO_COUNT][MAX_DRAWS];
    struct replay_verdict verdicts[SCENARIO_COUNT];
};

static int measure(const struct replay_setup *setup, struct replay_metrics *metrics,
                   struct errmsg *err)
{
    struct replay_outcome *outcomes = calloc((size_t)setup->job_count, sizeof *outcomes);
    int status = outcomes ? replay_run(setup, outcomes, err)
                          : error_set(err, "cannot replay the trace: out of memory");
    if (status == 0)
        *metrics = replay_measure(setup, outcomes);
    free(outcomes);
    return status;
}

static int run_scenario(struct outcome *outcome, int index, struct trace_request request,
                        struct errmsg *err)
{
    struct app_table apps = {0};
    struct replay_setup *setup = &outcome->setup;
    int status = app_table_fill(&apps, scenarios[index].rows, err);
    request.apps = &apps;
    setup->speedups = apps.speedups;
    for (int draw = 0; status == 0 && draw < scenarios[index].draws; draw++, request.seed++) {
        free(outcome->trace.jobs.items);
        if ((status = trace_read(&request, &outcome->trace, err)) < 0)
            break;
        setup->jobs = outcome->trace.jobs.items;
        setup->job_count = (int)outcome->trace.jobs.count;
        struct replay_setup compact = *setup;
        compact.policy = REPLAY_COMPACT;
        if (index == 0 && draw == 0)
            status = measure(&compact, &outcome->compact, err);
        if (status == 0)
            status = measure(setup, &outcome->replays[index][draw], err);
    }
    if (status == 0)
        outcome->verdicts[index] =
            replay_judge(setup, &outcome->compact, outcome->replays[index], scenarios[index].draws);
    setup->speedups = NULL;
    app_table_clear(&apps);
    return status;
}

static void put_row(struct page *page, const struct outcome *outcome,
                    const struct replay_metrics *own)
{
    page_cell(page, "%+.1f%%",
              100 * (own->mean_turnaround_s / outcome->compact.mean_turnaround_s - 1));
    page_cell(page, "%+.1f%%", 100 * (own->makespan_s / outcome->compact.makespan_s - 1));
    page_cell(page, "%s", page_duration(own->max_wait_s).text);
    page_cell(page, "%s", page_percent((double)own->striped_jobs / outcome->setup.job_count).text);
    page_cell(page, "%s", page_percent((double)own->slowed_jobs / outcome->setup.job_count).text);
}

static void describe_verdict(const struct outcome *outcome, struct page *page)
{
    const struct replay_verdict *verdict = &outcome->verdicts[GORDON];
    page_heading(page, "Verdict: %s", verdict_words(verdict).name);
    if (verdict->reason == REPLAY_FEW_JOBS) {
        page_paragraph(page, "With %d job%s, %s.", outcome->setup.job_count,
                       PLURAL(outcome->setup.job_count), verdict_words(verdict).reason);
        return;
    }
    page_paragraph(page,
                   "If your applications are like Gordon's, %s. If lanes gain them nothing, the "
                   "change is %+.1f%%. %s",
                   verdict_words(verdict).reason, 100 * (outcome->verdicts[NO_GAIN].worst - 1),
                   verdict->reason == REPLAY_FASTER || verdict->reason == REPLAY_SOMETIMES_FASTER
                       ? "'weft trial' measures your own, for --speedups."
                       : "--slack does not depend on striping, and may still pay.");
}

static void describe(const void *data, struct page *page)
{
    const struct outcome *outcome = data;
    const struct replay_setup *setup = &outcome->setup;
    page_title(page, "Would striping pay? (simulated)");
    if (outcome->history)
        page_paragraph(
            page, "The jobs are those of the partition %s, which has %.0f%% of the cluster's work.",
            outcome->history->partition, 100 * outcome->history->work_share);
    page_paragraph(
        page,
        "%d job%s on %d node%s of %d CPU%s, with weft_default. As written, the simulated mean "
        "turnaround is %s, and the longest wait %s.",
        setup->job_count, PLURAL(setup->job_count), setup->nodes, PLURAL(setup->nodes),
        setup->cpus_per_node, PLURAL(setup->cpus_per_node),
        page_duration(outcome->compact.mean_turnaround_s).text,
        page_duration(outcome->compact.max_wait_s).text);
    page_heading(page, "Scenarios: none was measured at your site");
    page_table(page, (const char *[]){"Scenario", ">Turnaround", ">Makespan", ">Max wait",
                                      ">Striped", ">Slowed", NULL});
    for (int i = 0; i < SCENARIO_COUNT; i++)
        for (int draw = 0; draw < scenarios[i].draws; draw++) {
            page_cell(page, scenarios[i].draws > 1 ? "%s, draw %d" : "%s", scenarios[i].name,
                      draw + 1);
            put_row(page, outcome, &outcome->replays[i][draw]);
        }
    for (int i = 0; i < SCENARIO_COUNT; i++)
        page_paragraph(page, "In '%s', %s.", scenarios[i].name, scenarios[i].meaning);
    trace_describe_notes(&outcome->trace, setup, page);
    describe_verdict(outcome, page);
}

static void print_json(const void *data)
{
    const struct outcome *outcome = data;
    json_object *root = json_object_new_object();
    json_put_flag(root, "simulated", true);
    json_put_text(root, "partition", outcome->history ? outcome->history->partition : NULL);
    json_put_count(root, "nodes", (size_t)outcome->setup.nodes);
    json_put_count(root, "cores_per_node", (size_t)outcome->setup.cpus_per_node);
    json_put_count(root, "jobs", outcome->trace.jobs.count);
    json_put_number(root, "offered_load", replay_offered_load(&outcome->setup));
    verdict_put(root, &outcome->verdicts[GORDON]);
    json_object *list = json_put_array(root, "scenarios");
    for (int i = 0; i < SCENARIO_COUNT; i++) {
        const struct replay_verdict *verdict = &outcome->verdicts[i];
        json_object *entry = json_append_object(list);
        json_put_text(entry, "name", scenarios[i].name);
        json_put_text(entry, "measure", verdict->by_makespan ? "makespan" : "mean_turnaround");
        json_put_number(entry, "best", verdict->best);
        json_put_number(entry, "worst", verdict->worst);
        json_put_number(entry, "striped_share", verdict->striped_share);
    }
    output_json(root);
}

int scenarios_run(struct replay_setup setup, struct trace_request request,
                  const struct site_history *history, struct page_options output,
                  struct errmsg *err)
{
    struct outcome outcome = {.history = history, .setup = setup};
    outcome.setup.by_default = true;
    int status = 0;
    for (int i = 0; status == 0 && i < SCENARIO_COUNT; i++)
        status = run_scenario(&outcome, i, request, err);
    if (status == 0)
        status = page_present(output, describe, print_json, &outcome, err);
    free(outcome.trace.jobs.items);
    return status;
}
