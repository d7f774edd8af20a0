/* The report as JSON. */
#include <math.h>

#include "cli/cmd/report/findings.h"
#include "cli/lib/json.h"
#include "common/util/array.h"

static void put_times(json_object *object, const struct time_totals *times)
{
    double ranks = (double)times->ranks;
    json_put_number(object, "compute_s", times->useful_s / ranks);
    json_put_number(object, "mpi_s", times->mpi_s / ranks);
    json_put_number(object, "slack_s", times->slack_s / ranks);
}

static void append_rank(json_object *list, const struct rank *rank)
{
    struct time_totals times = {0};
    time_totals_add(&times, &rank->time);
    json_object *entry = json_append_object(list);
    json_put_count(entry, "rank", (size_t)rank->number);
    json_put_text(entry, "host", rank->host->named.name);
    put_times(entry, &times);
    json_put_number(entry, "peak_bytes", rank->usage.peak_bytes);
}

static void put_critical(const struct findings *findings, json_object *summary)
{
    json_object *ranks = json_put_array(summary, "critical_ranks");
    for (size_t i = 0; i < MIN(findings->critical_ranks, FINDINGS_MAX_ROWS); i++)
        append_rank(ranks, findings->busiest[i]);
    json_object *hosts = json_put_array(summary, "critical_hosts");
    for (size_t i = 0; i < MIN(findings->critical_hosts, FINDINGS_MAX_ROWS); i++) {
        const struct host *host = findings->report->hosts.all.items[i];
        json_object *entry = json_append_object(hosts);
        json_put_text(entry, "host", host->named.name);
        json_put_count(entry, "ranks", host->totals.ranks);
        put_times(entry, &host->totals);
    }
}

static json_object *append_call_stats(json_object *list, const struct call_stats *stats)
{
    json_object *entry = json_append_object(list);
    json_put_text(entry, "call", stats->call);
    json_put_number(entry, "count", stats->count);
    json_put_number(entry, "time_s", stats->time_s);
    json_put_number(entry, "slack_s", stats->slack_s);
    json_put_number(entry, "bytes", stats->bytes > 0 ? stats->bytes : NAN);
    json_put_count(entry, "ranks", stats->ranks);
    return entry;
}

static void put_source(json_object *entry, const char *module, double offset,
                       const struct source *source)
{
    json_put_text(entry, "module", module);
    json_put_number(entry, "offset", offset);
    json_put_text(entry, "function", source->function[0] ? source->function : NULL);
    json_put_text(entry, "file", source->file[0] ? source->file : NULL);
    json_object_object_add(entry, "line",
                           source->line > 0 ? json_object_new_int(source->line) : NULL);
}

static void put_calls(const struct findings *findings, json_object *summary)
{
    const struct report *report = findings->report;
    json_object *sites = json_put_array(summary, "sites");
    for (size_t i = 0; i < findings->source_count; i++) {
        const struct call_stats *site = report->sites.all.items[i];
        const struct site_sources *sources = &findings->sources[i];
        json_object *entry = append_call_stats(sites, site);
        put_source(entry, site->module, site->offset, &sources->own);
        json_object *callers = json_put_array(entry, "callers");
        for (size_t j = 0; j < sources->caller_count; j++) {
            const struct site_caller *caller = sources->callers[j].caller;
            json_object *item = json_append_object(callers);
            put_source(item, caller->module, caller->offset, &sources->callers[j].source);
            json_put_number(item, "share", sources->callers[j].share);
        }
    }
    json_object *calls = json_put_array(summary, "calls");
    for (size_t i = 0; i < report->calls.all.count; i++)
        append_call_stats(calls, report->calls.all.items[i]);
}

static void put_counters(const struct report *report, json_object *summary)
{
    json_object *counters = json_put_object(summary, "counters");
    for (size_t i = 0; i < report->counters.all.count; i++) {
        const struct counter *counter = report->counters.all.items[i];
        json_object *entry = json_put_object(counters, counter->named.name);
        json_put_number(entry, "compute", counter->compute);
        json_put_number(entry, "mpi", counter->mpi);
    }
}

static void put_binding(const struct findings *findings, json_object *summary)
{
    if (findings->binding.most_cpus == 0) {
        json_object_object_add(summary, "binding", NULL);
        return;
    }
    json_object *binding = json_put_object(summary, "binding");
    json_put_count(binding, "fewest_cpus", findings->binding.fewest_cpus);
    json_put_count(binding, "most_cpus", findings->binding.most_cpus);
    json_put_count(binding, "crowded_ranks", findings->facts.crowded_ranks);
    json_put_count(binding, "floating_ranks", findings->facts.floating_ranks);
    json_put_text(binding, "memory_policy", findings->binding.memory_policy);
}

static void put_advice_and_notes(const struct findings *findings, json_object *summary)
{
    json_object *list = json_put_array(summary, "advice");
    for (enum advice advice = 0; advice < ADVICE_COUNT; advice++) {
        if (!(findings->advice & 1U << advice))
            continue;
        json_object *entry = json_append_object(list);
        json_put_text(entry, "kind", advice_names[advice]);
        json_put_text(entry, "text", advice_phrase(findings, advice).text);
    }
    json_object *notes = json_put_array(summary, "notes");
    for (size_t i = 0; i < findings->report->notes.all.count; i++) {
        const struct named *note = findings->report->notes.all.items[i];
        json_object_array_add(notes, json_object_new_string(note->name));
    }
}

void findings_summarise(const struct findings *findings, json_object *summary)
{
    const struct report *report = findings->report;
    json_put_text(summary, "program", record_text(report->job, "program"));
    json_put_flag(summary, "complete", report_is_complete(report));
    json_put_count(summary, "size", report_world_size(report));
    json_put_count(summary, "hosts", report->hosts.all.count);
    json_put_number(summary, "wall_s", report->totals.longest_wall_s);
    put_times(summary, &report->totals);
    json_put_number(summary, "parallel_efficiency", findings->efficiency.parallel);
    json_put_number(summary, "load_balance", findings->efficiency.load_balance);
    json_put_number(summary, "communication_efficiency", findings->efficiency.communication);
    findings_summarise_run(findings, summary);
    findings_summarise_usage(findings, summary);
    put_critical(findings, summary);
    put_calls(findings, summary);
    put_counters(report, summary);
    put_binding(findings, summary);
    put_advice_and_notes(findings, summary);
    json_object *ranks = json_put_array(summary, "ranks");
    for (size_t i = 0; i < report->ranks.count; i++)
        append_rank(ranks, &report->ranks.items[i]);
}
