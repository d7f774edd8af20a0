/* What a run used of its CPUs, memory, files and network. */
#include <math.h>
#include <stdio.h>

#include "cli/cmd/report/findings.h"
#include "cli/lib/json.h"

static double class_limit_bytes(int class)
{
    return class + 1 < REPORT_SIZE_CLASSES ? pow(16, class + 1) : NAN;
}

static struct phrase class_phrase(int class)
{
    struct phrase phrase;
    if (class == 0)
        snprintf(phrase.text, sizeof phrase.text, "under %s",
                 page_bytes(class_limit_bytes(0)).text);
    else
        snprintf(phrase.text, sizeof phrase.text, "%s %s%s",
                 page_bytes(class_limit_bytes(class - 1)).text,
                 isfinite(class_limit_bytes(class)) ? "to " : "or more",
                 isfinite(class_limit_bytes(class)) ? page_bytes(class_limit_bytes(class)).text
                                                    : "");
    return phrase;
}

static double message_bytes(const struct report *report)
{
    double bytes = 0;
    for (size_t i = 0; i < report->calls.all.count; i++)
        bytes += ((const struct call_stats *)report->calls.all.items[i])->bytes;
    return bytes;
}

static void describe_messages(const struct report *report, struct page *page)
{
    double calls = 0;
    int commonest = 0;
    for (int class = 0; class < REPORT_SIZE_CLASSES; class ++) {
        calls += report->message_sizes[class];
        if (report->message_sizes[class] > report->message_sizes[commonest])
            commonest = class;
    }
    if (calls == 0)
        return;
    page_paragraph(page, "MPI moved %s, and %.0f%% of its calls moved %s.",
                   page_bytes(message_bytes(report)).text,
                   100 * report->message_sizes[commonest] / calls, class_phrase(commonest).text);
    if (!page_is_detailed(page))
        return;
    page_table(page, (const char *[]){"Data in a call", ">Calls", NULL});
    for (int class = 0; class < REPORT_SIZE_CLASSES; class ++) {
        if (report->message_sizes[class] == 0)
            continue;
        page_cell(page, "%s", class_phrase(class).text);
        page_cell(page, "%s", page_number(report->message_sizes[class], 0).text);
    }
}

/* A node's request, over the ranks that share it, where that is least. */
static double requested_rank_bytes(const struct report *report)
{
    double bytes = NAN;
    for (size_t i = 0; i < report->ranks.count; i++) {
        const struct rank *rank = &report->ranks.items[i];
        bytes = fmin(bytes, rank->node_requested_bytes / (double)rank->host->totals.ranks);
    }
    return bytes;
}

void findings_describe_usage(const struct findings *findings, struct page *page)
{
    const struct report *report = findings->report;
    const struct usage_totals *usage = &findings->facts.usage;
    if (isnan(usage->sums.peak_bytes))
        return;
    char request[64] = "";
    if (isfinite(requested_rank_bytes(report)))
        snprintf(request, sizeof request, ", of %s requested for each",
                 page_bytes(requested_rank_bytes(report)).text);
    page_heading(page, "Memory, files and messages");
    page_paragraph(page, "The ranks peaked at %s on average and %s at most%s.",
                   page_bytes(usage->sums.peak_bytes / (double)report->ranks.count).text,
                   page_bytes(usage->peaks.rank_bytes).text, request);
    if (isfinite(usage->sums.blocked_s))
        page_paragraph(page, "Outside MPI: blocked %s, preempted %s; file I/O %s.",
                       page_percent(usage->sums.blocked_s / report->totals.wall_s).text,
                       page_percent(usage->sums.preempted_s / report->totals.wall_s).text,
                       page_bytes(usage->sums.file_bytes).text);
    describe_messages(report, page);
}

void findings_summarise_usage(const struct findings *findings, json_object *summary)
{
    const struct report *report = findings->report;
    const struct usage_totals *usage = &findings->facts.usage;
    double ranks = (double)report->ranks.count;
    json_put_number(summary, "cpu_efficiency", usage_cpu_efficiency(usage));
    json_put_number(summary, "cpu_busy", usage_cpu_busy(usage));
    json_put_number(summary, "cpu_s", usage->sums.cpu_s);
    json_put_number(summary, "allocated_cpu_s", usage->sums.allocated_cpu_s);
    json_put_number(summary, "blocked_s", usage->sums.blocked_s / ranks);
    json_put_number(summary, "preempted_s", usage->sums.preempted_s / ranks);
    json_put_number(summary, "file_bytes", usage->sums.file_bytes);

    json_object *memory = json_put_object(summary, "memory");
    json_put_number(memory, "mean_peak_bytes", usage->sums.peak_bytes / ranks);
    json_put_number(memory, "largest_peak_bytes", usage->peaks.rank_bytes);
    json_put_number(memory, "requested_bytes", requested_rank_bytes(report));
    json_put_number(memory, "advised_mem_mb",
                    findings->advice & 1U << ADVICE_LESS_MEMORY
                        ? usage_advised_mem_bytes(usage) / MEBIBYTE
                        : NAN);

    json_object *sizes = json_put_array(summary, "message_sizes");
    for (int class = 0; class < REPORT_SIZE_CLASSES; class ++) {
        if (report->message_sizes[class] == 0)
            continue;
        json_object *entry = json_append_object(sizes);
        json_put_number(entry, "under_bytes", class_limit_bytes(class));
        json_put_number(entry, "calls", report->message_sizes[class]);
    }
}
