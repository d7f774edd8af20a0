/* What lending cores and repartitioning gained or could gain, and the program's marked regions. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cmd/report/section.h"
#include "cli/lib/json.h"
#include "common/util/array.h"
#include "model/analysis/gain.h"

/* A possible saving below this fraction of the run is not mentioned. */
#define NOTICEABLE 0.05

#define SCREEN_ROWS 3

/* The ranks that one obstacle kept from lending, or from borrowing. */
struct obstacle {
    struct named named; /* the obstacle in words */
    size_t ranks;
};

struct region {
    struct named named;
    size_t ranks;
    double time_s, slack_s; /* sums over the ranks */
    double longest_useful_s;
};

struct balance {
    size_t lending_ranks, borrowers;
    struct lending_gain gain;
    double loans, borrowed_s, used_s;
    struct names not_lending, not_borrowing; /* of struct obstacle */

    size_t balancing_ranks;
    double steps, moves;
    double busy_s, unbalanced_s; /* the longest of any rank */

    double map_items, map_given, map_saved_s;

    struct names regions; /* of struct region, the most time first */
};

static double amount(json_object *object, const char *key)
{
    return fmax(record_number(object, key), 0);
}

static void add_obstacle(struct names *obstacles, json_object *lending, const char *key)
{
    const char *text = record_text(record_member(lending, key, json_type_object), "text");
    struct obstacle *obstacle = text ? names_get(obstacles, text, sizeof *obstacle) : NULL;
    if (obstacle)
        obstacle->ranks++;
}

static void add_lending(struct balance *balance, const struct rank *rank, json_object *lending)
{
    if (!json_object_is_type(lending, json_type_object))
        return;
    double cpus = fmax(amount(lending, "cpus"), 1);
    struct loan_times times = {.useful_s = rank_useful_s(&rank->time),
                               .borrowed_s = amount(lending, "borrowed_s") / cpus,
                               .hosted_s = amount(lending, "used_s") / cpus,
                               .cost_s = amount(lending, "spare_cost_s")};
    lending_gain_add(&balance->gain, &times);
    balance->lending_ranks++;
    balance->borrowers += times.borrowed_s > 0;
    balance->used_s += times.hosted_s;
    balance->loans += amount(lending, "loans");
    balance->borrowed_s += amount(lending, "borrowed_s");
    add_obstacle(&balance->not_lending, lending, "not_lending");
    add_obstacle(&balance->not_borrowing, lending, "not_borrowing");
}

static void add_repartitioning(struct balance *balance, json_object *stats)
{
    if (!json_object_is_type(stats, json_type_object))
        return;
    balance->balancing_ranks++;
    balance->steps = fmax(balance->steps, amount(stats, "steps"));
    balance->moves = fmax(balance->moves, amount(stats, "moves"));
    balance->busy_s = fmax(balance->busy_s, amount(stats, "busy_s"));
    balance->unbalanced_s = fmax(balance->unbalanced_s, amount(stats, "unbalanced_s"));
}

static void add_map(struct balance *balance, json_object *stats)
{
    balance->map_items += amount(stats, "items");
    balance->map_given += amount(stats, "given");
    balance->map_saved_s = fmax(balance->map_saved_s, amount(stats, "saved_s"));
}

static void add_regions(struct balance *balance, json_object *regions)
{
    if (!json_object_is_type(regions, json_type_array))
        return;
    for (size_t i = 0; i < json_object_array_length(regions); i++) {
        json_object *marked = json_object_array_get_idx(regions, i);
        const char *name = record_text(marked, "name");
        struct region *region = name ? names_get(&balance->regions, name, sizeof *region) : NULL;
        if (!region)
            continue;
        double time_s = amount(marked, "time_s");
        double slack_s = fmin(amount(marked, "slack_s"), time_s);
        region->ranks++;
        region->time_s += time_s;
        region->slack_s += slack_s;
        region->longest_useful_s = fmax(region->longest_useful_s, time_s - slack_s);
    }
}

static int by_time(const void *a, const void *b)
{
    const struct region *first = *(const void *const *)a, *second = *(const void *const *)b;
    return (first->time_s < second->time_s) - (first->time_s > second->time_s);
}

static void balance_gather(struct balance *balance, const struct report *report)
{
    *balance = (struct balance){0};
    for (size_t i = 0; i < report->ranks.count; i++) {
        add_lending(balance, &report->ranks.items[i], report_rank_value(report, i, "lending"));
        add_repartitioning(balance, report_rank_value(report, i, "repartitioning"));
        add_map(balance, report_rank_value(report, i, "map"));
        add_regions(balance, report_rank_value(report, i, "regions"));
    }
    names_sort(&balance->regions, by_time);
}

static void balance_clear(struct balance *balance)
{
    names_clear(&balance->not_lending);
    names_clear(&balance->not_borrowing);
    names_clear(&balance->regions);
}

/* Cores are lent only within a node, so the node with the least slack limits the saving. */
static double lending_could_save_s(const struct report *report, const struct balance *balance)
{
    double slack_s =
        report->hosts.all.count < report->ranks.count && report->openmp != OPENMP_UNUSED ? NAN : 0;
    for (size_t i = 0; i < report->hosts.all.count; i++) {
        const struct host *host = report->hosts.all.items[i];
        slack_s = fmin(slack_s, host->totals.slack_s / (double)host->totals.ranks);
    }
    double filled_s = balance->used_s / (double)report->ranks.count;
    return lending_bound_s(report->totals.longest_wall_s,
                           slack_s < filled_s ? 0 : slack_s - filled_s);
}

static double repartitioning_could_save_s(const struct report *report)
{
    const struct time_totals *totals = &report->totals;
    return fmax(rank_useful_s(&totals->busiest) - totals->useful_s / (double)totals->ranks, 0);
}

static double region_balance(const struct region *region)
{
    return (region->time_s - region->slack_s) / (double)region->ranks / region->longest_useful_s;
}

static size_t rows_on(const struct page *page, size_t count)
{
    return page_is_detailed(page) ? count : MIN(count, SCREEN_ROWS);
}

static void describe_obstacles(const struct names *obstacles, const char *verb, struct page *page)
{
    for (size_t i = 0; i < rows_on(page, obstacles->all.count); i++) {
        const struct obstacle *obstacle = obstacles->all.items[i];
        page_paragraph(page, "%zu rank%s did not %s: %s.", obstacle->ranks, PLURAL(obstacle->ranks),
                       verb, obstacle->named.name);
    }
}

static void describe_lending(const struct balance *balance, double run_s, struct page *page)
{
    double low_s = lending_gain_low_s(&balance->gain);
    double high_s = lending_gain_high_s(&balance->gain);
    struct page_value low = page_number(1 + low_s / run_s, 2);
    struct page_value high = page_number(1 + high_s / run_s, 2);
    bool is_range = strcmp(low.text, high.text) != 0;

    if (balance->borrowers > 0)
        page_paragraph(page, "%zu rank%s borrowed %s of CPU time. Estimated speed-up: %s%s%sx.",
                       balance->borrowers, PLURAL(balance->borrowers),
                       page_seconds(balance->borrowed_s).text, low.text, is_range ? " to " : "",
                       is_range ? high.text : "");
    else
        page_paragraph(page, "No rank worked on a borrowed core.");
    if (-high_s > 0.01 * run_s)
        page_notice(
            page,
            "Spare threads cost an estimated %s more than they saved. Remove lend from --slack.",
            page_seconds(-high_s).text);
    describe_obstacles(&balance->not_lending, "lend", page);
    describe_obstacles(&balance->not_borrowing, "borrow", page);
}

static void describe_repartitioning(const struct balance *balance, struct page *page)
{
    double saved_s = balance->unbalanced_s - balance->busy_s;

    if (balance->moves == 0)
        page_paragraph(page, "weft_rebalance() advised no move in %.0f steps.", balance->steps);
    else
        page_paragraph(page,
                       "weft_rebalance() advised a move in %.0f of %.0f steps. Compared with the "
                       "initial shares, the program %s an estimated %s, not counting the moves.",
                       balance->moves, balance->steps, saved_s < 0 ? "lost" : "saved",
                       page_seconds(fabs(saved_s)).text);
}

static void describe_regions(const struct names *regions, struct page *page)
{
    page_heading(page, "Marked regions, as means over their ranks");
    page_table(page, (const char *[]){"Region", ">Time", ">Slack", ">Load balance", NULL});
    for (size_t i = 0; i < rows_on(page, regions->all.count); i++) {
        const struct region *region = regions->all.items[i];
        page_cell(page, "%s", region->named.name);
        page_cell(page, "%s", page_seconds(region->time_s / (double)region->ranks).text);
        page_cell(page, "%s", page_percent(region->slack_s / region->time_s).text);
        page_cell(page, "%s", page_percent(region_balance(region)).text);
    }
}

static void describe(const struct report *report, struct page *page)
{
    struct balance balance;
    balance_gather(&balance, report);
    double run_s = report->totals.longest_wall_s;
    double could_save_s = repartitioning_could_save_s(report);
    bool used = balance.lending_ranks > 0 || balance.balancing_ranks > 0 || balance.map_items > 0;
    bool uneven = fmax(could_save_s, lending_could_save_s(report, &balance)) > NOTICEABLE * run_s;

    if (used || (uneven && page_is_detailed(page))) {
        page_heading(page, "Rebalancing");
        if (balance.lending_ranks > 0)
            describe_lending(&balance, run_s, page);
        if (balance.balancing_ranks > 0)
            describe_repartitioning(&balance, page);
        if (balance.map_items > 0)
            page_paragraph(
                page, "weft_map() moved %s of its items to other ranks. Estimated speed-up: %sx.",
                page_percent(balance.map_given / balance.map_items).text,
                page_number(1 + balance.map_saved_s / run_s, 2).text);
        if (uneven && lending_could_save_s(report, &balance) > 0)
            page_paragraph(page,
                           "Of this run's time, lending idle cores could save up to %s, and "
                           "repartitioning up to %s.",
                           page_percent(lending_could_save_s(report, &balance) / run_s).text,
                           page_percent(could_save_s / run_s).text);
        else if (uneven)
            page_paragraph(page, "Repartitioning could save up to %s of this run's time.",
                           page_percent(could_save_s / run_s).text);
    }
    if (balance.regions.all.count > 0)
        describe_regions(&balance.regions, page);
    balance_clear(&balance);
}

static void summarise_obstacles(const struct names *obstacles, json_object *list)
{
    for (size_t i = 0; i < obstacles->all.count; i++) {
        const struct obstacle *obstacle = obstacles->all.items[i];
        json_object *item = json_append_object(list);
        json_put_text(item, "text", obstacle->named.name);
        json_put_count(item, "ranks", obstacle->ranks);
    }
}

static void summarise_regions(const struct names *regions, json_object *list)
{
    for (size_t i = 0; i < regions->all.count; i++) {
        const struct region *region = regions->all.items[i];
        json_object *item = json_append_object(list);
        json_put_text(item, "name", region->named.name);
        json_put_count(item, "ranks", region->ranks);
        json_put_number(item, "time_s", region->time_s / (double)region->ranks);
        json_put_number(item, "slack_s", region->slack_s / (double)region->ranks);
        json_put_number(item, "load_balance", region_balance(region));
    }
}

static void summarise(const struct report *report, json_object *summary)
{
    struct balance balance;
    balance_gather(&balance, report);

    json_object *lending = json_put_object(summary, "lending");
    json_put_number(lending, "could_save_s", lending_could_save_s(report, &balance));
    if (balance.lending_ranks > 0) {
        json_put_number(lending, "loans", balance.loans);
        json_put_number(lending, "borrowed_s", balance.borrowed_s);
        json_put_number(lending, "saved_low_s", lending_gain_low_s(&balance.gain));
        json_put_number(lending, "saved_high_s", lending_gain_high_s(&balance.gain));
        summarise_obstacles(&balance.not_lending, json_put_array(lending, "not_lending"));
        summarise_obstacles(&balance.not_borrowing, json_put_array(lending, "not_borrowing"));
    }

    json_object *repartitioning = json_put_object(summary, "repartitioning");
    json_put_number(repartitioning, "could_save_s", repartitioning_could_save_s(report));
    if (balance.balancing_ranks > 0) {
        json_put_number(repartitioning, "steps", balance.steps);
        json_put_number(repartitioning, "moves", balance.moves);
        json_put_number(repartitioning, "saved_s", balance.unbalanced_s - balance.busy_s);
    }
    if (balance.map_items > 0) {
        json_object *map = json_put_object(summary, "map");
        json_put_number(map, "items", balance.map_items);
        json_put_number(map, "given", balance.map_given);
        json_put_number(map, "saved_s", balance.map_saved_s);
    }
    if (balance.regions.all.count > 0)
        summarise_regions(&balance.regions, json_put_array(summary, "regions"));
    balance_clear(&balance);
}

const struct report_section report_section_balance = {describe, summarise};
