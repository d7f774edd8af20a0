#include "cli/cmd/report/findings.h"

#include <math.h>
#include <string.h>

#include "common/util/array.h"

static void rank_by_useful_time(struct findings *findings, const struct rank *rank)
{
    double useful_s = rank_useful_s(&rank->time);
    findings->critical_ranks += efficiency_stands_out(useful_s, &findings->report->totals);
    size_t place = findings->busiest_count;
    findings->busiest_count = MIN(place + 1, FINDINGS_MAX_ROWS);
    for (; place > 0 && rank_useful_s(&findings->busiest[place - 1]->time) < useful_s; place--)
        if (place < FINDINGS_MAX_ROWS)
            findings->busiest[place] = findings->busiest[place - 1];
    if (place < FINDINGS_MAX_ROWS)
        findings->busiest[place] = rank;
}

static void note_binding(struct binding *binding, const struct rank *rank)
{
    if (rank->cpu_count > 0 &&
        (binding->fewest_cpus == 0 || rank->cpu_count < binding->fewest_cpus))
        binding->fewest_cpus = rank->cpu_count;
    binding->most_cpus = MAX(binding->most_cpus, rank->cpu_count);
    if (!binding->memory_policy)
        binding->memory_policy = rank->memory_policy;
    else if (rank->memory_policy && rank->memory_policy != binding->memory_policy)
        binding->memory_policy = "mixed";
}

static int by_host(const void *a, const void *b)
{
    const struct rank *first = *(const void *const *)a, *second = *(const void *const *)b;
    return (first->host->named.index > second->host->named.index) -
           (first->host->named.index < second->host->named.index);
}

/* `use` is all zero before and after. */
static void examine_host(struct findings *findings, const void **ranks, size_t count,
                         struct cpu_use *use)
{
    const uint16_t *cpus = findings->report->cpus.items;
    for (size_t i = 0; i < count; i++) {
        const struct rank *rank = ranks[i];
        cpu_use_add(use, &cpus[rank->first_cpu], rank->cpu_count);
    }
    for (size_t i = 0; i < count; i++) {
        const struct rank *rank = ranks[i];
        run_facts_add_binding(&findings->facts, use, &cpus[rank->first_cpu], rank->cpu_count);
    }
    for (size_t i = 0; i < count; i++) {
        const struct rank *rank = ranks[i];
        for (size_t j = 0; j < rank->cpu_count; j++)
            use[cpus[rank->first_cpu + j]] = (struct cpu_use){0};
    }
}

static int examine_cpus(struct findings *findings, struct errmsg *err)
{
    const struct report *report = findings->report;
    if (report->cpus.count == 0)
        return 0;
    struct cpu_use *use = calloc(REPORT_MAX_CPU + 1, sizeof *use);
    const void **ranks = calloc(report->ranks.count, sizeof *ranks);
    int result = use && ranks ? 0 : error_set(err, "out of memory");
    if (result == 0) {
        for (size_t i = 0; i < report->ranks.count; i++)
            ranks[i] = &report->ranks.items[i];
        qsort(ranks, report->ranks.count, sizeof *ranks, by_host);
        for (size_t i = 0, count; i < report->ranks.count; i += count) {
            count = ((const struct rank *)ranks[i])->host->totals.ranks;
            examine_host(findings, ranks + i, count, use);
        }
    }
    free(use);
    free(ranks);
    return result;
}

static void examine_hosts(struct findings *findings)
{
    const struct report *report = findings->report;
    void *const *hosts = report->hosts.all.items;
    struct run_facts *facts = &findings->facts;
    facts->hosts = report->hosts.all.count;
    facts->slowest_host_useful_s = host_mean_useful_s(hosts[0]);
    facts->slowest_host_ranks = ((const struct host *)hosts[0])->totals.ranks;
    facts->median_host_useful_s = host_mean_useful_s(hosts[facts->hosts / 2]);
    for (size_t i = 0; i < facts->hosts; i++)
        findings->critical_hosts +=
            efficiency_stands_out(host_mean_useful_s(hosts[i]), &report->totals);
}

static double file_time_s(const struct report *report)
{
    static const char prefix[] = "MPI_File_";
    double time_s = 0;
    for (size_t i = 0; i < report->calls.all.count; i++) {
        const struct call_stats *call = report->calls.all.items[i];
        if (strncmp(call->call, prefix, sizeof prefix - 1) == 0)
            time_s += call->time_s;
    }
    return time_s;
}

static void find_sources(struct site_sources *sources, const struct report *report,
                         const struct call_stats *site)
{
    double started = record_number(report->job, "started"), sampled_s = 0;
    sources->own = source_find(site->module, site->offset, site->symbol, started);
    for (size_t i = 0; i < report->callers.all.count; i++) {
        const struct site_caller *caller = report->callers.all.items[i];
        if (caller->site != site)
            continue;
        sampled_s += caller->time_s;
        if (sources->caller_count < FINDINGS_MAX_CALLERS)
            sources->callers[sources->caller_count++].caller = caller;
    }
    for (size_t i = 0; i < sources->caller_count; i++) {
        const struct site_caller *caller = sources->callers[i].caller;
        sources->callers[i].source = source_find(caller->module, caller->offset, NULL, started);
        sources->callers[i].share = caller->time_s / sampled_s;
    }
}

int findings_gather(struct findings *findings, const struct report *report, struct errmsg *err)
{
    const char *layout = record_text(report->job, "layout");
    *findings = (struct findings){
        .report = report,
        .efficiency = efficiency_of(&report->totals),
        .facts = {.totals = report->totals,
                  .usage = report_usage(report),
                  .threads_per_core = record_number(report->job, "threads_per_core"),
                  .node_memory_bytes = record_number(report->job, "node_memory_bytes"),
                  .openmp = report->openmp,
                  .spread = layout && strcmp(layout, "spread") == 0,
                  .complete = report_is_complete(report),
                  .modes = report_modes(report),
                  .file_s = file_time_s(report)},
        .source_count = MIN(report->sites.all.count, FINDINGS_MAX_ROWS),
    };
    for (size_t i = 0; i < report->ranks.count; i++) {
        rank_by_useful_time(findings, &report->ranks.items[i]);
        note_binding(&findings->binding, &report->ranks.items[i]);
    }
    findings->facts.busiest_cpu_share = report_cpu_share(report, findings->busiest[0]);
    examine_hosts(findings);
    if (examine_cpus(findings, err) < 0)
        return -1;
    findings->advice = advice_for(&findings->facts);
    for (size_t i = 0; i < findings->source_count; i++)
        find_sources(&findings->sources[i], report, report->sites.all.items[i]);
    return 0;
}
