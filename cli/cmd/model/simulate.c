/* weft model simulate: compares frequency policies on recorded runs, under a power model. */
#include "model/criticality/offline/simulate.h"

#include <math.h>

#include "cli/cmd/model/inputs.h"
#include "cli/cmd/model/verbs.h"
#include "cli/lib/args.h"
#include "cli/lib/json.h"
#include "cli/lib/page/page.h"
#include "common/util/array.h"

#define BEST_TIMEOUT (SIMULATED_ORACLE + 1)
#define POLICIES (BEST_TIMEOUT + 1)
#define REQUEST_NS 10000
#define LONGEST_TIMEOUT_NS 50000000
#define MAX_RANKS 16384

struct comparison {
    struct simulation simulation;
    size_t runs;
    long ranks; /* 0: as recorded */
    int64_t best_timeout_ns;
    struct simulated results[POLICIES];
};

static const char *policy_name(int policy)
{
    return policy == BEST_TIMEOUT       ? "best-timeout"
           : policy == SIMULATED_ORACLE ? "oracle"
                                        : dvfs_mode_names[policy];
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
    json_put_count(result, "best_timeout_ns", (size_t)comparison->best_timeout_ns);
    json_object *machine = json_put_object(result, "power_model");
    json_put_count(machine, "floor_khz", simulation->range.floor_khz);
    json_put_count(machine, "top_khz", simulation->range.top_khz);
    json_put_count(machine, "latency_ns", simulation->range.latency_ns);
    json_put_count(machine, "believed_latency_ns", simulation->believed_latency_ns);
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
    page_paragraph(page, "The best fixed timeout within the budget, chosen in hindsight, is %s.",
                   page_seconds((double)comparison->best_timeout_ns / 1e9).text);
}

static int simulate_runs(const struct comparison *comparison, const struct recordings *recordings,
                         int policy, int64_t timeout_ns, struct simulated *sum)
{
    struct simulation simulation = comparison->simulation;
    simulation.timeout_ns = timeout_ns;
    for (size_t i = 0; i < recordings->runs.count; i++) {
        const struct recording *recording = &recordings->runs.items[i];
        simulation.nodes =
            (int)MAX(howmany((size_t)comparison->ranks, simulate_count_ranks(recording)), 1);
        if (simulate_policy(&simulation, recording, policy, sum) < 0)
            return -1;
    }
    return 0;
}

static int find_best_timeout(struct comparison *comparison, const struct recordings *recordings)
{
    struct simulated *best = &comparison->results[BEST_TIMEOUT];
    *best = comparison->results[DVFS_NONE];
    double longest_s = best->seconds * (1 + comparison->simulation.budget_pct / 100);
    comparison->best_timeout_ns = LONGEST_TIMEOUT_NS;
    for (int64_t ns = DVFS_TIMEOUT_NS / 4; ns < LONGEST_TIMEOUT_NS; ns *= 2) {
        struct simulated result = {0};
        if (simulate_runs(comparison, recordings, DVFS_TIMEOUT, ns, &result) < 0)
            return -1;
        if (result.energy < best->energy && result.seconds <= longest_s) {
            *best = result;
            comparison->best_timeout_ns = ns;
        }
    }
    return 0;
}

static int compare(struct comparison *comparison, char **paths, int count, struct errmsg *err)
{
    struct recordings recordings = {0};
    int status = recordings_load(&recordings, paths, count, err);
    comparison->runs = recordings.runs.count;
    for (int policy = 0; status == 0 && policy < POLICIES; policy++)
        if ((policy == BEST_TIMEOUT
                 ? find_best_timeout(comparison, &recordings)
                 : simulate_runs(comparison, &recordings, policy, DVFS_TIMEOUT_NS,
                                 &comparison->results[policy])) < 0)
            status = error_set(err, "out of memory");
    recordings_clear(&recordings);
    return status;
}

static int run(int argc, char **argv)
{
    struct comparison comparison = {.simulation = {.request_ns = REQUEST_NS,
                                                   .static_share = STATIC_POWER_SHARE,
                                                   .exponent = 3,
                                                   .cpu_share = 1 - MEMORY_BOUND_SHARE,
                                                   .budget_pct = DVFS_DEFAULT_BUDGET_PCT,
                                                   .thresholds = default_thresholds}};
    struct simulation *simulation = &comparison.simulation;
    long floor_mhz = 1500, top_mhz = 2500, latency_us = 900, believed_us = -1;
    double memory_share = -1;
    const char *model_path = NULL;
    struct page_options output = {0};
    const struct arg args[] = {
        {"floor-mhz", "F", "the lowest frequency (default 1500)", .whole = &floor_mhz, .min = 100,
         .max = 10000},
        {"top-mhz", "F", "the highest frequency (default 2500)", .whole = &top_mhz, .min = 100,
         .max = 10000},
        {"latency-us", "T", "how long a change of frequency takes (default 900)",
         .whole = &latency_us, .max = 100000},
        {"believed-latency-us", "T", "what the node believes instead", .whole = &believed_us,
         .max = 100000},
        {"ranks", "N", "repeat the recorded ranks on more nodes, until there are N",
         .whole = &comparison.ranks, .min = 1, .max = MAX_RANKS},
        {"static-share", "S",
         "the fraction of power that does not depend on frequency (default 0.57)",
         .number = &simulation->static_share, .max = 1},
        {"exponent", "E", "the rest scales with frequency to this power (default 3)",
         .number = &simulation->exponent, .min = 1, .max = 4},
        {"memory-share", "S", "the fraction of computation that is memory-bound (default 0.44)",
         .number = &memory_share, .max = 1},
        {"cpu-share", "S", "the same as --memory-share with 1 - S",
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

    simulation->believed_latency_ns = (uint32_t)(believed_us < 0 ? latency_us : believed_us) * 1000;
    if (memory_share >= 0)
        simulation->cpu_share = 1 - memory_share;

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
