/* weft model simulate: compares frequency policies on recorded runs, under a power model. */
#include "model/criticality/offline/simulate.h"

#include <math.h>

#include "cli/cmd/model/inputs.h"
#include "cli/cmd/model/verbs.h"
#include "cli/lib/args.h"
#include "cli/lib/json.h"
#include "cli/lib/page/page.h"
#include "common/util/array.h"

#define POLICIES (SIMULATED_ORACLE + 1)
#define REQUEST_NS 10000

struct comparison {
    struct simulation simulation;
    size_t runs;
    struct simulated results[POLICIES];
};

static const char *policy_name(int policy)
{
    return policy == SIMULATED_ORACLE ? "oracle" : dvfs_mode_names[policy];
}

static double saving(const struct comparison *comparison, int policy)
{
    return 1 - comparison->results[policy].energy / comparison->results[DVFS_NONE].energy;
}

static double slowdown(const struct comparison *comparison, int policy)
{
    return comparison->results[policy].seconds / comparison->results[DVFS_NONE].seconds - 1;
}

static double share_of_oracle(const struct comparison *comparison, int policy)
{
    double best = saving(comparison, SIMULATED_ORACLE);
    return best > 1e-9 ? saving(comparison, policy) / best : NAN;
}

static void print_json(const void *data)
{
    const struct comparison *comparison = data;
    const struct simulation *simulation = &comparison->simulation;
    json_object *result = json_object_new_object();
    json_put_flag(result, "simulated", true);
    json_put_count(result, "runs", comparison->runs);
    json_put_number(result, "budget_pct", simulation->budget_pct);
    json_object *machine = json_put_object(result, "power_model");
    json_put_count(machine, "floor_khz", simulation->range.floor_khz);
    json_put_count(machine, "top_khz", simulation->range.top_khz);
    json_put_count(machine, "latency_ns", simulation->range.latency_ns);
    json_put_count(machine, "request_ns", (size_t)simulation->request_ns);
    json_put_number(machine, "static_share", simulation->static_share);
    json_put_number(machine, "exponent", simulation->exponent);
    json_put_number(machine, "cpu_share", simulation->cpu_share);
    json_object *policies = json_put_object(result, "policies");
    for (int i = 0; i < POLICIES; i++) {
        json_object *policy = json_put_object(policies, policy_name(i));
        json_put_number(policy, "saving", saving(comparison, i));
        json_put_number(policy, "slowdown", slowdown(comparison, i));
        json_put_number(policy, "share_of_oracle", share_of_oracle(comparison, i));
    }
    output_json(result);
}

static void describe(const void *data, struct page *page)
{
    const struct comparison *comparison = data;
    const struct simulation *simulation = &comparison->simulation;
    page_title(page, "Frequency policies, simulated");
    page_table(page, (const char *const[]){"Policy", ">Energy saved", ">Slowdown",
                                           ">Of the oracle's saving", NULL});
    for (int i = 0; i < POLICIES; i++) {
        page_cell(page, "%s", policy_name(i));
        page_cell(page, "%s", page_percent(saving(comparison, i)).text);
        page_cell(page, "%.2f%%", 100 * slowdown(comparison, i));
        page_cell(page, "%s", page_percent(share_of_oracle(comparison, i)).text);
    }
    page_paragraph(page,
                   "Simulated from %zu recorded run%s, not measured. A core runs at %u to %u MHz, "
                   "takes %u us to change, and draws %g + %g (f/top)^%g. %g%% of computation "
                   "scales with the frequency. The slowdown budget is %g%%.",
                   comparison->runs, PLURAL(comparison->runs), simulation->range.floor_khz / 1000,
                   simulation->range.top_khz / 1000, simulation->range.latency_ns / 1000,
                   simulation->static_share, 1 - simulation->static_share, simulation->exponent,
                   100 * simulation->cpu_share, simulation->budget_pct);
}

static int compare(struct comparison *comparison, char **paths, int count, struct errmsg *err)
{
    struct recordings recordings = {0};
    int status = recordings_load(&recordings, paths, count, err);
    comparison->runs = recordings.runs.count;
    for (size_t i = 0; status == 0 && i < recordings.runs.count * POLICIES; i++)
        if (simulate_policy(&comparison->simulation, &recordings.runs.items[i / POLICIES],
                            (int)(i % POLICIES), &comparison->results[i % POLICIES]) < 0)
            status = error_set(err, "out of memory");
    recordings_clear(&recordings);
    return status;
}

static int run(int argc, char **argv)
{
    struct comparison comparison = {.simulation = {.request_ns = REQUEST_NS,
                                                   .static_share = 0.5,
                                                   .exponent = 3,
                                                   .cpu_share = 1,
                                                   .budget_pct = DVFS_DEFAULT_BUDGET_PCT,
                                                   .thresholds = default_thresholds}};
    struct simulation *simulation = &comparison.simulation;
    long floor_mhz = 1200, top_mhz = 3000, latency_us = 50;
    const char *model_path = NULL;
    struct page_options output = {0};
    const struct arg args[] = {
        {"floor-mhz", "F", "the lowest frequency (default 1200)", .whole = &floor_mhz, .min = 100,
         .max = 10000},
        {"top-mhz", "F", "the highest frequency (default 3000)", .whole = &top_mhz, .min = 100,
         .max = 10000},
        {"latency-us", "T", "how long a change of frequency takes (default 50)",
         .whole = &latency_us, .max = 100000},
        {"static-share", "S",
         "the fraction of power that does not depend on frequency (default 0.5)",
         .number = &simulation->static_share, .max = 1},
        {"exponent", "E", "the rest scales with frequency to this power (default 3)",
         .number = &simulation->exponent, .min = 1, .max = 4},
        {"cpu-share", "S", "the fraction of computation that is not memory-bound (default 1)",
         .number = &simulation->cpu_share, .max = 1},
        {"budget", "PERCENT", "the slowdown that is allowed (default 1)",
         .number = &simulation->budget_pct, .min = DVFS_LEAST_BUDGET_PCT,
         .max = DVFS_GREATEST_BUDGET_PCT},
        {"model", "MODEL", "start from this model", .text = &model_path},
        THRESHOLD_ARGS(simulation->thresholds),
        JSON_ARG(&output.json),
        {0},
    };
    const struct usage usage = {
        .command = "model simulate",
        .operands = "PHASES...",
        .about = "Replays the runs that were recorded with WEFT_PHASES under each policy of\n"
                 "--slack=dvfs, and under an oracle, on a simulated processor.",
        .args = args,
        .min_operands = 1,
        .max_operands = -1,
    };
    int first = args_parse(&usage, argc, argv);
    if (floor_mhz >= top_mhz) {
        output_note("--floor-mhz (%ld) must be below --top-mhz (%ld)", floor_mhz, top_mhz);
        return STATUS_USAGE;
    }
    simulation->range = (struct frequency_range){.floor_khz = (uint32_t)floor_mhz * 1000,
                                                 .top_khz = (uint32_t)top_mhz * 1000,
                                                 .latency_ns = (uint32_t)latency_us * 1000};

    struct errmsg err;
    struct weights trained;
    simulation->trained = model_path ? &trained : NULL;
    if ((model_path && weights_load(model_path, &trained, &err) < 0) ||
        compare(&comparison, argv + first, argc - first, &err) < 0 ||
        page_present(output, describe, print_json, &comparison, &err) < 0)
        return output_failure(&err);
    return STATUS_OK;
}

const struct command model_simulate = {"simulate", "compare frequency policies on recorded runs",
                                       run};
