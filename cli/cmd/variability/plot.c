/* The study's distributions and trends, for HTML. Each plot takes a bounded amount of the data. */
#include <math.h>
#include <stdio.h>

#include "cli/cmd/variability/study.h"
#include "common/util/array.h"

enum {
    VIOLINS = 12,
    VIOLIN_VALUES = 20000,
    POINTS = 1000,
    LABEL_BYTES = 96
};

struct violins {
    double values[VIOLINS][VIOLIN_VALUES];
    char labels[VIOLINS][LABEL_BYTES];
    struct plot_sample samples[VIOLINS];
    size_t count;
};

struct unit {
    const char *name;
    double per_second;
};

static struct unit unit_for(double seconds)
{
    return seconds >= 1      ? (struct unit){"seconds", 1}
           : seconds >= 1e-3 ? (struct unit){"milliseconds", 1e3}
                             : (struct unit){"microseconds", 1e6};
}

/* Of `expected` values, an even selection is kept, and the largest, which matters most. */
static void violin_add(struct violins *violins, size_t index, size_t *seen, size_t expected,
                       double value)
{
    double *values = violins->values[index];
    size_t *count = &violins->samples[index].count;
    if ((*seen)++ % (expected / VIOLIN_VALUES + 1) == 0)
        values[(*count)++] = value;
    else
        values[0] = fmax(values[0], value);
}

static char *violin_begin(struct violins *violins)
{
    size_t index = violins->count++;
    violins->samples[index] =
        (struct plot_sample){violins->labels[index], violins->values[index], 0};
    return violins->labels[index];
}

static const struct rank_timing *slowest_rank(const struct variability *result)
{
    const struct rank_timing *slowest = result->ranks;
    for (size_t i = 1; i < result->rank_count; i++)
        if (result->ranks[i].moments.mean > slowest->moments.mean)
            slowest = &result->ranks[i];
    return slowest;
}

/* The slowest first, and then an even selection. */
static size_t choose_ranks(const struct study *study, const struct rank_timing **chosen)
{
    size_t count = 0, all = study->result.rank_count;
    for (; all > VIOLINS && count < MIN(study->slow_cores.count, VIOLINS / 2); count++)
        chosen[count] = study->slow_cores.items[count];
    if (all > VIOLINS && count == 0)
        chosen[count++] = slowest_rank(&study->result);
    size_t slow = count, others = MIN(all, VIOLINS - slow);
    for (size_t i = 0; i < others; i++) {
        const struct rank_timing *rank = &study->result.ranks[i * all / others];
        bool taken = false;
        for (size_t j = 0; j < slow; j++)
            taken |= chosen[j] == rank;
        if (!taken)
            chosen[count++] = rank;
    }
    return count;
}

static void gather_ranks(const struct study *study, struct violins *violins, double scale)
{
    const struct rank_timing *chosen[VIOLINS];
    size_t seen[VIOLINS] = {0}, count = choose_ranks(study, chosen);
    for (size_t i = 0; i < count; i++)
        snprintf(violin_begin(violins), LABEL_BYTES, "rank %u%s, RV %.1f", chosen[i]->rank,
                 chosen[i]->slow ? " (slow)" : "", chosen[i]->moments.rv);
    const struct timing *end = study->timings.items + study->timings.count;
    for (const struct timing *timing = study->timings.items; timing < end; timing++)
        for (size_t i = 0; i < count; i++)
            if (timing->rank == chosen[i]->rank)
                violin_add(violins, i, &seen[i], chosen[i]->count, scale * timing->seconds);
}

static void gather_iterations(const struct study *study, struct violins *violins, double scale)
{
    size_t all = study->result.iteration_count, shown = MIN(all, VIOLINS / 2);
    const struct timing *first = study->timings.items;
    for (size_t i = 0; violins->count < shown; first += study->result.iterations[i++].count) {
        const struct iteration_timing *iteration = &study->result.iterations[i];
        if (i < violins->count * all / shown)
            continue;
        snprintf(violin_begin(violins), LABEL_BYTES, "iteration %u, RV %.1f", iteration->iteration,
                 iteration->rv);
        for (size_t seen = 0; seen < iteration->count;)
            violin_add(violins, violins->count - 1, &seen, iteration->count,
                       scale * first[seen].seconds);
    }
}

static void plot_violins(const struct study *study, struct page *page, struct unit unit)
{
    static struct violins violins; /* too large for the stack */
    struct plot plot = {"Ranks over time; the dashed line is the typical time", unit.name, NULL,
                        unit.per_second * study->result.typical_s};
    violins.count = 0;
    gather_ranks(study, &violins, unit.per_second);
    page_distributions(page, &plot, violins.samples, violins.count);

    plot.title = "Iterations across the ranks";
    violins.count = 0;
    gather_iterations(study, &violins, unit.per_second);
    page_distributions(page, &plot, violins.samples, violins.count);
}

static void plot_iterations(const struct study *study, struct page *page, struct unit unit)
{
    double x[POINTS], longest[POINTS] = {0}, mean[POINTS] = {0};
    size_t all = study->result.iteration_count, points = MIN(all, POINTS);
    for (size_t point = 0; point < points; point++) {
        size_t from = point * all / points, to = (point + 1) * all / points;
        x[point] = study->result.iterations[from].iteration;
        for (size_t i = from; i < to; i++) {
            const struct iteration_timing *iteration = &study->result.iterations[i];
            longest[point] = fmax(longest[point], unit.per_second * iteration->longest_s);
            mean[point] += unit.per_second * iteration->mean_s / (double)(to - from);
        }
    }
    const struct plot_line lines[] = {{"the mean", x, mean, points},
                                      {"the slowest rank", x, longest, points}};
    page_lines(page, &(struct plot){"Time of each iteration", "iteration", unit.name, 0}, lines, 2);
}

static void plot_ranks(const struct study *study, struct page *page, struct unit unit)
{
    double x[POINTS], mean[POINTS] = {0};
    size_t all = study->result.rank_count, points = MIN(all, POINTS);
    for (size_t point = 0; point < points; point++) {
        size_t from = point * all / points, to = (point + 1) * all / points;
        x[point] = study->result.ranks[from].rank;
        for (size_t i = from; i < to; i++)
            mean[point] = fmax(mean[point], unit.per_second * study->result.ranks[i].moments.mean);
    }
    struct plot plot = {"Mean time of each rank", "rank", unit.name,
                        unit.per_second * study->result.typical_s};
    page_lines(page, &plot, &(struct plot_line){NULL, x, mean, points}, 1);
}

void study_plot(const struct study *study, struct page *page)
{
    struct unit unit = unit_for(study->result.typical_s);
    page_heading(page, "Distributions");
    plot_violins(study, page, unit);
    if (study->result.iteration_count > 1)
        plot_iterations(study, page, unit);
    if (study->result.rank_count > VIOLINS)
        plot_ranks(study, page, unit);
}
