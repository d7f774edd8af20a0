/* Queries on a report that has been read. */
#include "cli/lib/report/report.h"

#include <math.h>
#include <string.h>

#include "common/job/options.h"

void report_destroy(struct report *report)
{
    if (!report)
        return;
    json_object_put(report->job);
    free(report->ranks.items);
    free(report->cpus.items);
    names_clear(&report->hosts);
    names_clear(&report->calls);
    names_clear(&report->sites);
    names_clear(&report->callers);
    names_clear(&report->counters);
    names_clear(&report->notes);
    free(report->text);
    free(report->keys.items);
    names_clear(&report->strings);
    if (report->last_value)
        json_object_put(*report->last_value);
    free(report->last_value);
    free(report);
}

json_object *report_value(const struct report *report, const char *key)
{
    return json_object_object_get(report->job, key);
}

json_object *report_rank_value(const struct report *report, size_t index, const char *key)
{
    json_object_put(*report->last_value);
    *report->last_value = NULL;
    const struct rank *rank = &report->ranks.items[index];
    size_t length = strlen(key);
    for (size_t i = 0; i < rank->key_count; i++) {
        const char *name = report->keys.items[rank->first_key + i];
        if (strncmp(name, key, length) == 0 && name[length] == '"') {
            struct scanner scanner = {.at = strchr(name + length, ':') + 1};
            return *report->last_value = scanner_value(&scanner);
        }
    }
    return NULL;
}

size_t report_world_size(const struct report *report)
{
    double size = record_number(report->job, "size");
    size_t least = (size_t)report->ranks.items[report->ranks.count - 1].number + 1;
    return size > (double)least && size <= INT32_MAX ? (size_t)size : least;
}

bool report_is_complete(const struct report *report)
{
    return record_flag(report->job, "complete") && report_world_size(report) == report->ranks.count;
}

bool report_has_failed(const struct report *report)
{
    return !report_is_complete(report) || record_number(report->job, "exit_status") > 0;
}

struct usage_totals report_usage(const struct report *report)
{
    struct usage_totals totals = {0};
    const char *layout = record_text(report->job, "layout");
    for (size_t i = 0; i < report->ranks.count; i++) {
        const struct rank *rank = &report->ranks.items[i];
        struct node_share node = {(double)rank->host->totals.ranks, rank->node_cpus,
                                  rank->node_requested_bytes,
                                  layout && strcmp(layout, "compact") != 0};
        if (!(node.cpus > 0))
            node.cpus = rank->host->cpu_count > 0 ? (double)rank->host->cpu_count : NAN;
        /* An earlier release measured only the main thread, which suffices on one CPU. */
        struct rank_usage usage = rank->usage;
        if (isnan(usage.cpu_s) && rank->cpu_count == 1)
            usage.cpu_s = usage.compute_cpu_s + usage.mpi_cpu_s;
        usage_totals_add(&totals, &rank->time, &usage, &node);
    }
    return totals;
}

double host_mean_useful_s(const struct host *host)
{
    return host->totals.useful_s / (double)host->totals.ranks;
}

unsigned report_modes(const struct report *report)
{
    json_object *names = record_member(report->job, "modes", json_type_array);
    unsigned modes = 0;
    for (size_t i = 0; names && i < json_object_array_length(names); i++) {
        const char *name = json_object_get_string(json_object_array_get_idx(names, i));
        unsigned mode;
        if (name && slack_modes_parse(name, &mode, NULL) == 0)
            modes |= mode;
    }
    return modes;
}

double report_cpu_share(const struct report *report, const struct rank *rank)
{
    /* A rank that borrows cores shares its own with a spare thread, by design. */
    if (report_modes(report) & SLACK_LEND)
        return NAN;
    return rank->usage.compute_cpu_s / rank_useful_s(&rank->time);
}

double rank_slack_between(const struct rank *rank, double from_s, double to_s)
{
    size_t intervals = rank->timeline.length / 2;
    double from = from_s / rank->timeline_step_s;
    double to = fmin(fmin(to_s, rank->time.wall_s) / rank->timeline_step_s, (double)intervals);
    if (intervals == 0 || !(from < to))
        return NAN;
    double percent = 0;
    for (size_t i = (size_t)from; (double)i < to; i++) {
        const char *digits = rank->timeline.start + 2 * i;
        double overlap = fmin((double)i + 1, to) - fmax((double)i, from);
        percent += overlap * (10 * (digits[0] - '0') + digits[1] - '0');
    }
    return percent / 100 / (to - from);
}
