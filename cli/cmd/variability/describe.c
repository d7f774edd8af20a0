/* The study as a page. */
#include <math.h>
#include <stdio.h>

#include "cli/cmd/variability/study.h"
#include "common/util/array.h"

enum {
    SCREEN_ROWS = 6,
    PAGE_ROWS = 100,
    FEW_ITERATIONS = 10,
    FEWEST_FOR_OUTLIERS = 6 /* the kurtosis of five values is at most 3.25 */
};
static const double most_of_the_cpu = 0.9;

static void describe_missing(const struct study *study, struct page *page)
{
    const struct variability *result = &study->result;
    if (result->missing > 0 && !study->from_report)
        page_notice(page, "Missing: %zu of %zu timings, first that of rank %u in iteration %u.",
                    result->missing, result->rank_count * result->iteration_count,
                    result->first_missing.rank, result->first_missing.iteration);
    if (result->absent_iterations.count > 0)
        page_notice(page, "Missing on every rank: %zu iteration%s, first iteration %u.",
                    result->absent_iterations.count, PLURAL(result->absent_iterations.count),
                    result->absent_iterations.first);
    if (result->absent_ranks.count > 0)
        page_notice(page, "Missing in every iteration: %zu rank%s, first rank %u.",
                    result->absent_ranks.count, PLURAL(result->absent_ranks.count),
                    result->absent_ranks.first);
    if (study->blank_cells > 0)
        page_notice(page, "Skipped: %zu row%s without a time.", study->blank_cells,
                    PLURAL(study->blank_cells));
}

static void describe_cost(const struct study *study, struct page *page)
{
    const struct variability *result = &study->result;
    page_headline(page, "Cost of variability", page_percent(result->cost).text,
                  "added to a bulk-synchronous run");
    page_headline(page, "From slow ranks", page_percent(result->lasting_cost).text,
                  "the same ones each time");
    page_headline(page, "From noise", page_percent(result->cost - result->lasting_cost).text,
                  "different ranks each time");
    page_headline(page, "Typical time", page_seconds(result->typical_s).text,
                  study->from_report ? "busy in an interval" : "of an iteration");
}

static void describe_readings(const struct study *study, enum direction direction,
                              struct page *page)
{
    struct readings readings = study_readings(study, direction);
    if (direction == TEMPORAL)
        page_heading(page, "Temporal variability: each rank over time");
    else
        page_heading(page, "Spatial variability: each iteration across the ranks");
    page_table(page, (const char *[]){direction == TEMPORAL ? ">Ranks" : ">Iterations", ">RV",
                                      "Reading", NULL});
    for (enum distribution reading = 0; reading < DISTRIBUTION_COUNT; reading++) {
        if (readings.counts[reading] == 0)
            continue;
        page_cell(page, "%zu", readings.counts[reading]);
        if (readings.highest[reading] - readings.lowest[reading] < 0.05)
            page_cell(page, "%.1f", readings.lowest[reading]);
        else
            page_cell(page, "%.1f to %.1f", readings.lowest[reading], readings.highest[reading]);
        page_cell(page, "%s", reading_in_words(reading, direction));
    }
    size_t size = study_sample_count(study, direction == TEMPORAL ? SPATIAL : TEMPORAL);
    if (size < FEWEST_FOR_OUTLIERS)
        page_paragraph(page, "RV cannot show outliers among fewer than %d %s.", FEWEST_FOR_OUTLIERS,
                       direction == TEMPORAL ? "iterations" : "ranks");
}

static void put_slow_core(const struct study *study, const struct rank_timing *rank,
                          struct page *page)
{
    const struct rank_location *location = &study->locations.items[rank->rank];
    page_cell(page, "%s", location->node ? location->node->named.name : "unknown");
    if (location->cpu == NO_CPU)
        page_cell(page, "rank %u", rank->rank);
    else
        page_cell(page, "CPU %d (rank %u)", location->cpu, rank->rank);
    page_cell(page, "%s", page_percent(study_rank_ratio(study, rank) - 1).text);
    if (location->cpu_share < most_of_the_cpu)
        page_cell(page, "had the CPU for only %.0f%% of its time", 100 * location->cpu_share);
    else
        page_cell(page, "%s", reading_in_words(distribution_of(rank->moments.rv), TEMPORAL));
}

static void describe_slow(const struct study *study, struct page *page)
{
    size_t nodes = study->slow_node_count, cores = study->slow_cores.count;
    size_t rows = page_is_html(page) ? PAGE_ROWS : SCREEN_ROWS;
    page_heading(page, "Slow nodes: %zu; slow cores: %zu", nodes, cores);
    if (study->result.rank_count == 1) {
        page_paragraph(page, "There is only one rank, so there is nothing to compare.");
        return;
    }
    if (nodes + cores == 0) {
        page_paragraph(page, "No rank is clearly over %g%% slower than the typical one.%s",
                       100 * study->threshold,
                       study->result.iteration_count < FEW_ITERATIONS
                           ? " There are too few iterations to be sure."
                           : "");
        return;
    }
    page_table(page, (const char *[]){"Node", "Where", ">Slower by", "Over time", NULL});
    for (size_t i = 0; i < MIN(nodes, rows); i++) {
        const struct study_node *node = study->nodes.all.items[i];
        page_cell(page, "%s", node->named.name);
        page_cell(page, "%zu of %zu ranks", node->slow_ranks, node->ranks);
        page_cell(page, "%s", page_percent(study_node_ratio(study, node) - 1).text);
        page_cell(page, "%s", "");
    }
    for (size_t i = 0; i < MIN(cores, rows); i++)
        put_slow_core(study, study->slow_cores.items[i], page);
    if (MAX(nodes, cores) > rows)
        page_paragraph(page, "These are the slowest; --json lists all.");
}

static void describe_report(const struct study *study, struct page *page)
{
    page_heading(page, "The program, or the machine?");
    if (isnan(study->interval_s))
        page_paragraph(page, "The report has no timeline, so each rank has one timing: all of its "
                             "time outside MPI.");
    else
        page_paragraph(page,
                       "Here an iteration is an interval of %s, and a rank's time is the part of "
                       "it that was not slack.",
                       page_seconds(study->interval_s).text);
    page_paragraph(page, "A slow rank may just have more work. If weft-varbench names the same "
                         "cores, the machine is the cause.");
}

void study_describe(const void *data, struct page *page)
{
    const struct study *study = data;
    const struct variability *result = &study->result;
    page_title(page, "Variability%s%s: %zu rank%s, %zu iteration%s", *study->subject ? " of " : "",
               study->subject, result->rank_count, PLURAL(result->rank_count),
               result->iteration_count, PLURAL(result->iteration_count));
    describe_missing(study, page);
    describe_cost(study, page);
    describe_slow(study, page);
    if (study->nodes.all.count > 1 && study->usual_host)
        page_paragraph(
            page, "%zu of %zu nodes ever had the slowest rank; %s most often, in %zu iteration%s.",
            study->hosting_node_count, study->nodes.all.count, study->usual_host->named.name,
            study->usual_host->slowest_in, PLURAL(study->usual_host->slowest_in));
    describe_readings(study, TEMPORAL, page);
    describe_readings(study, SPATIAL, page);
    if (study->from_report)
        describe_report(study, page);
    if (page_is_html(page))
        study_plot(study, page);
}
