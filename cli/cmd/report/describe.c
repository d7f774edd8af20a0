/* The report as a page: one screen in the terminal, and longer tables in HTML. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "cli/cmd/report/findings.h"
#include "common/util/array.h"

enum {
    SCREEN_RANKS = 3,
    SCREEN_SITES = 4,
    SCREEN_NOTES = 2,
    SCREEN_SITE_WIDTH = 42,
    PAGE_SITE_WIDTH = 70
};
static const double least_shown_share = 0.0005; /* less would read 0.0% */

static size_t rows_for(const struct page *page, size_t on_screen, size_t available)
{
    return MIN(page_is_detailed(page) ? FINDINGS_MAX_ROWS : on_screen, available);
}

/* The first row is always shown. */
static bool is_negligible(const struct call_stats *stats, size_t index, const struct report *report)
{
    return index > 0 && stats->time_s < least_shown_share * report->totals.wall_s;
}

static void describe_efficiency(const struct findings *findings, struct page *page)
{
    const struct efficiency *efficiency = &findings->efficiency;
    page_headline(page, "Parallel efficiency", page_percent(efficiency->parallel).text,
                  "share of all time spent computing");
    page_headline(page, "Load balance", page_percent(efficiency->load_balance).text,
                  "mean computing time over the longest");
    page_headline(page, "Communication efficiency", page_percent(efficiency->communication).text,
                  "longest computing time over the run time");
    char note[96];
    snprintf(note, sizeof note, "waiting for others; moving data took %s",
             page_percent(efficiency->transfer).text);
    page_headline(page, "Slack", page_percent(efficiency->slack).text,
                  isfinite(efficiency->slack) ? note : NULL);
    const struct usage_totals *usage = &findings->facts.usage;
    snprintf(note, sizeof note, "of the allocated CPUs; %s with waiting",
             page_percent(usage_cpu_busy(usage)).text);
    if (isfinite(usage_cpu_efficiency(usage)))
        page_headline(page, "CPU efficiency", page_percent(usage_cpu_efficiency(usage)).text, note);
}

static void describe_advice(const struct findings *findings, struct page *page)
{
    page_heading(page, "What to try next");
    for (enum advice advice = 0; advice < ADVICE_COUNT; advice++)
        if (findings->advice & 1U << advice)
            page_notice(page, "%s", advice_phrase(findings, advice).text);
}

static void put_times(struct page *page, const struct time_totals *times,
                      const struct time_totals *all)
{
    double useful_s = times->useful_s / (double)times->ranks;
    page_cell(page, "%s", page_seconds(useful_s).text);
    page_cell(page, "%+.1f%%", 100 * (useful_s * (double)all->ranks / all->useful_s - 1));
    page_cell(page, "%s", page_percent(efficiency_of(times).slack).text);
}

static void describe_critical(const struct findings *findings, struct page *page)
{
    const struct report *report = findings->report;
    if (report->ranks.count == 1)
        return;
    if (findings->critical_ranks == 0) {
        page_heading(page, "Who the others wait for");
        page_paragraph(page, "No rank stands out: none computes much longer than the mean.");
        return;
    }
    page_heading(page, "Who the others wait for: %zu of %zu ranks", findings->critical_ranks,
                 report->ranks.count);
    page_table(page, (const char *[]){"Who", "Host", ">Computing", ">Over mean", ">Slack", NULL});
    for (size_t i = 0; i < rows_for(page, SCREEN_RANKS, findings->critical_ranks); i++) {
        const struct rank *rank = findings->busiest[i];
        struct time_totals times = {0};
        time_totals_add(&times, &rank->time);
        page_cell(page, "rank %d", rank->number);
        page_cell(page, "%s", rank->host->named.name);
        put_times(page, &times, &report->totals);
    }
    if (report->hosts.all.count == report->ranks.count)
        return;
    for (size_t i = 0; i < rows_for(page, SCREEN_RANKS - 1, findings->critical_hosts); i++) {
        const struct host *host = report->hosts.all.items[i];
        page_cell(page, "all %zu", host->totals.ranks);
        page_cell(page, "%s", host->named.name);
        put_times(page, &host->totals, &report->totals);
    }
}

static void put_costs(struct page *page, const struct call_stats *stats,
                      const struct report *report)
{
    page_cell(page, "%s", page_percent(stats->slack_s / report->totals.wall_s).text);
    page_cell(page, "%s", page_percent(stats->time_s / report->totals.wall_s).text);
}

static void put_callers(const struct findings *findings, size_t index, struct page *page)
{
    const struct site_sources *sources = &findings->sources[index];
    bool wide = page_is_detailed(page);
    for (size_t i = 0; i < MIN(sources->caller_count, wide ? FINDINGS_MAX_CALLERS : 1); i++) {
        page_cell(page, "%s", "");
        page_cell(page, "%s", "");
        page_cell(page, "  %.0f%% via", 100 * sources->callers[i].share);
        page_cell(
            page, "%s",
            caller_phrase(findings, index, i, wide ? PAGE_SITE_WIDTH : SCREEN_SITE_WIDTH).text);
        for (int blanks = wide ? 3 : 0; blanks > 0; blanks--)
            page_cell(page, "%s", "");
    }
}

static void put_site_details(const struct call_stats *site, struct page *page)
{
    page_cell(page, "%s", page_number(site->count, 0).text);
    page_cell(page, "%zu", site->ranks);
    if (site->most_last > 0 && site->last_rank >= 0)
        page_cell(page, "rank %d", site->last_rank);
    else
        page_cell(page, "%s", "");
}

static void describe_sites(const struct findings *findings, struct page *page)
{
    const struct report *report = findings->report;
    bool wide = page_is_detailed(page);
    bool changed = false;
    page_heading(page, "Where they wait, as shares of all time");
    page_table(page, (const char *[]){">Slack", ">In call", "Call", "From", wide ? ">Calls" : NULL,
                                      ">Ranks", "Often last", NULL});
    for (size_t i = 0; i < rows_for(page, SCREEN_SITES, findings->source_count); i++) {
        const struct call_stats *site = report->sites.all.items[i];
        if (is_negligible(site, i, report))
            continue;
        changed |= findings->sources[i].own.module_changed;
        put_costs(page, site, report);
        page_cell(page, "%s", site->call);
        page_cell(page, "%s",
                  site_phrase(findings, i, wide ? PAGE_SITE_WIDTH : SCREEN_SITE_WIDTH).text);
        if (wide)
            put_site_details(site, page);
        put_callers(findings, i, page);
    }
    if (changed)
        page_paragraph(page,
                       "The program has changed since the run, so source lines are not shown.");
}

static void describe_calls(const struct report *report, struct page *page)
{
    page_heading(page, "Time in MPI, as shares of all time");
    page_table(page, (const char *[]){">Slack", ">In call", "Call", ">Calls", ">Each", ">Mean size",
                                      NULL});
    for (size_t i = 0; i < rows_for(page, SCREEN_SITES, report->calls.all.count); i++) {
        const struct call_stats *call = report->calls.all.items[i];
        if (is_negligible(call, i, report))
            continue;
        put_costs(page, call, report);
        page_cell(page, "%s", call->call);
        page_cell(page, "%s", page_number(call->count, 0).text);
        page_cell(page, "%s", page_seconds(call->time_s / call->count).text);
        page_cell(page, "%s", call->bytes > 0 ? page_bytes(call->bytes / call->count).text : "");
    }
}

static void describe_binding(const struct findings *findings, struct page *page)
{
    const struct report *report = findings->report;
    const struct binding *binding = &findings->binding;
    const struct run_facts *facts = &findings->facts;
    page_heading(page, "Binding");
    if (binding->most_cpus == 0) {
        page_paragraph(page, "The report does not say where the ranks ran.");
        return;
    }
    char width[64], sharing[64] = "of its own", examples[256] = "";
    if (binding->fewest_cpus < binding->most_cpus)
        snprintf(width, sizeof width, "%zu to %zu CPUs", binding->fewest_cpus, binding->most_cpus);
    else
        snprintf(width, sizeof width, "%zu CPU%s", binding->most_cpus, PLURAL(binding->most_cpus));
    if (facts->crowded_ranks > 0 || facts->floating_ranks > 0)
        snprintf(sharing, sizeof sharing, "and %zu ranks share theirs",
                 MAX(facts->crowded_ranks, facts->floating_ranks));
    for (size_t i = 0, used = 0; i < report->ranks.count && used < 50; i++) {
        const struct rank *rank = &report->ranks.items[i];
        used += (size_t)snprintf(examples + used, sizeof examples - used, "rank %d on %.64s%s",
                                 rank->number, cpus_phrase(report, rank).text,
                                 i + 1 < report->ranks.count ? "; " : ".");
    }
    page_paragraph(page, "Each rank has %s %s; memory policy: %s.", width, sharing,
                   binding->memory_policy ? binding->memory_policy : "unknown");
    if (!page_is_detailed(page))
        page_paragraph(page, "CPUs: %s%s", examples, strrchr(examples, ' ')[1] ? "" : "...");
}

static void describe_notes(const struct report *report, struct page *page)
{
    size_t count = report->notes.all.count;
    size_t shown = rows_for(page, SCREEN_NOTES, count);
    if (count > 0)
        page_heading(page, "Notes from the run%s", shown < count ? " (--details lists all)" : "");
    for (size_t i = 0; i < shown; i++)
        page_paragraph(page, "%s", ((const struct named *)report->notes.all.items[i])->name);
}

void findings_describe(const struct findings *findings, struct page *page)
{
    const struct report *report = findings->report;
    bool detailed = page_is_detailed(page);
    findings_describe_run(findings, page);
    describe_efficiency(findings, page);
    describe_advice(findings, page);
    if (page_is_html(page))
        findings_plot(findings, page);
    describe_critical(findings, page);
    if (findings->source_count > 0)
        describe_sites(findings, page);
    if (report->calls.all.count > 0 && (detailed || findings->source_count == 0))
        describe_calls(report, page);
    findings_describe_usage(findings, page);
    describe_binding(findings, page);
    if (detailed)
        findings_list(findings, page);
    describe_notes(report, page);
}
