/* What only the detailed report has: heat maps of slack, and tables of ranks and counters. */
#include <math.h>
#include <stdio.h>

#include "cli/cmd/report/findings.h"
#include "common/util/array.h"

enum {
    MAP_ROWS = 200,
    MAP_COLUMNS = 128,
    BUSIEST_ROWS = 5,
    LABEL_BYTES = 48,
    LISTED_RANKS = 32
};

struct map {
    double cells[MAP_ROWS][MAP_COLUMNS];
    char label_texts[MAP_ROWS][LABEL_BYTES];
    const char *labels[MAP_ROWS];
    size_t rows;
    double end_s;
};

/* Adds a row that is the mean of `count` consecutive ranks. */
static void map_add(struct map *map, const struct rank *ranks, size_t count)
{
    double step_s = map->end_s / MAP_COLUMNS;
    for (int column = 0; column < MAP_COLUMNS; column++) {
        double sum = 0, measured = 0;
        for (size_t i = 0; i < count; i++) {
            double share = rank_slack_between(&ranks[i], column * step_s, (column + 1) * step_s);
            sum += isfinite(share) ? share : 0;
            measured += isfinite(share) ? 1 : 0;
        }
        map->cells[map->rows][column] = measured > 0 ? sum / measured : NAN;
    }
    char *label = map->label_texts[map->rows];
    if (count == 1)
        snprintf(label, LABEL_BYTES, "rank %d", ranks[0].number);
    else
        snprintf(label, LABEL_BYTES, "%d-%d", ranks[0].number, ranks[count - 1].number);
    map->labels[map->rows++] = label;
}

static void map_draw(struct map *map, struct page *page, const char *title)
{
    struct plot_grid grid = {.fractions = &map->cells[0][0],
                             .rows = map->rows,
                             .columns = MAP_COLUMNS,
                             .row_labels = map->labels,
                             .x_end = map->end_s,
                             .shade_label = "slack"};
    page_heat_map(page, &(struct plot){.title = title, .x_label = "seconds"}, &grid);
    map->rows = 0;
}

static bool has_timeline(const struct report *report)
{
    for (size_t i = 0; i < report->ranks.count; i++)
        if (report->ranks.items[i].timeline.length > 0)
            return true;
    return false;
}

void findings_plot(const struct findings *findings, struct page *page)
{
    static struct map map; /* too large for the stack */
    const struct report *report = findings->report;
    size_t count = report->ranks.count;
    page_heading(page, "Slack by rank and time");
    if (!has_timeline(report)) {
        page_paragraph(page, "The report has no timeline.");
        return;
    }
    page_paragraph(page, "The stronger the colour, the more a rank waited. A row without colour "
                         "among coloured ones is what the others wait for.");
    map.end_s = report->totals.longest_wall_s;
    size_t group = (count + MAP_ROWS - 1) / MAP_ROWS;
    for (size_t i = 0; i < count; i += group)
        map_add(&map, &report->ranks.items[i], MIN(group, count - i));
    char title[64] = "Every rank";
    if (group > 1)
        snprintf(title, sizeof title, "Every rank; a row is the mean of %zu", group);
    map_draw(&map, page, title);

    /* One late rank would vanish in its row's mean. */
    if (group == 1)
        return;
    for (size_t i = 0; i < MIN(findings->busiest_count, BUSIEST_ROWS); i++)
        map_add(&map, findings->busiest[i], 1);
    map_add(&map, report->ranks.items, count);
    map_draw(&map, page, "The ranks that compute longest, above the mean of all");
}

static void list_ranks(const struct report *report, struct page *page)
{
    if (report->ranks.count > LISTED_RANKS)
        page_paragraph(page, "The first %d of %zu ranks:", LISTED_RANKS, report->ranks.count);
    page_table(page, (const char *[]){">Rank", "Host", "CPUs", "Memory policy", ">Computing",
                                      ">Slack", ">Transfer", ">Peak memory", NULL});
    for (size_t i = 0; i < MIN(report->ranks.count, LISTED_RANKS); i++) {
        const struct rank *rank = &report->ranks.items[i];
        json_object *nodes = report_rank_value(report, i, "memory_nodes");
        bool names_nodes =
            json_object_is_type(nodes, json_type_array) && json_object_array_length(nodes) > 0;
        page_cell(page, "%d", rank->number);
        page_cell(page, "%s", rank->host->named.name);
        page_cell(page, "%s", cpus_phrase(report, rank).text);
        page_cell(page, "%s %s", rank->memory_policy ? rank->memory_policy : "unknown",
                  names_nodes ? json_object_to_json_string_ext(nodes, JSON_C_TO_STRING_PLAIN) : "");
        page_cell(page, "%s", page_seconds(rank_useful_s(&rank->time)).text);
        page_cell(page, "%s", page_seconds(rank->time.slack_s).text);
        page_cell(page, "%s", page_seconds(rank->time.mpi_s - rank->time.slack_s).text);
        page_cell(page, "%s", page_bytes(rank->usage.peak_bytes).text);
    }
}

static void list_counters(const struct report *report, struct page *page)
{
    page_heading(page, "Counters, summed over the ranks");
    page_table(page, (const char *[]){"Event", ">Outside MPI", ">Inside MPI", NULL});
    for (size_t i = 0; i < MIN(report->counters.all.count, LISTED_RANKS); i++) {
        const struct counter *counter = report->counters.all.items[i];
        bool whole = counter->compute == floor(counter->compute);
        page_cell(page, "%s", counter->named.name);
        page_cell(page, "%s", page_number(counter->compute, whole ? 0 : 2).text);
        page_cell(page, "%s", page_number(counter->mpi, whole ? 0 : 2).text);
    }
}

void findings_list(const struct findings *findings, struct page *page)
{
    list_ranks(findings->report, page);
    if (findings->report->counters.all.count > 0)
        list_counters(findings->report, page);
}
