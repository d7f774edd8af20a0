#include "model/replay/speedups.h"

#include <math.h>
#include <stdlib.h>

struct cell {
    double speedup; /* until the table is complete, the sum of the logarithms */
    long count;
};

struct speedups {
    int count;
    struct cell cells[]; /* a row starts with SPEEDUPS_IDLE */
};

/* An application's measured pairings, in logarithms. */
struct row {
    double mean, low, high;
};

static size_t index_of(const struct speedups *table, int app, int partner)
{
    return (size_t)app * (size_t)(table->count + 1) + (size_t)(partner + 1);
}

struct speedups *speedups_create(int applications)
{
    size_t cells = (size_t)applications * (size_t)(applications + 1);
    struct speedups *table = calloc(1, sizeof *table + cells * sizeof *table->cells);
    if (table)
        table->count = applications;
    return table;
}

void speedups_destroy(struct speedups *table)
{
    free(table);
}

void speedups_add(struct speedups *table, int app, int partner, double speedup)
{
    struct cell *cell = &table->cells[index_of(table, app, partner)];
    cell->speedup += log(speedup);
    cell->count++;
}

/* NAN if it was not measured. */
static double mean_log(const struct speedups *table, int app, int partner)
{
    const struct cell *cell = &table->cells[index_of(table, app, partner)];
    return cell->count ? cell->speedup / (double)cell->count : NAN;
}

static struct row row_statistics(const struct speedups *table, int app)
{
    struct row row = {0, INFINITY, -INFINITY};
    int count = 0;
    for (int partner = 0; partner < table->count; partner++) {
        double value = mean_log(table, app, partner);
        if (!isnan(value))
            row = (struct row){row.mean + (value - row.mean) / ++count, fmin(row.low, value),
                               fmax(row.high, value)};
    }
    return count ? row : (struct row){0, 0, 0};
}

static double effect_of(const struct speedups *table, const struct row *rows, int partner)
{
    double mean = 0;
    int count = 0;
    for (int app = 0; app < table->count; app++) {
        double value = mean_log(table, app, partner) - rows[app].mean;
        if (!isnan(value))
            mean += (value - mean) / ++count;
    }
    return mean;
}

static void finalise_cell(struct speedups *table, int app, int partner, double otherwise)
{
    double value = mean_log(table, app, partner);
    table->cells[index_of(table, app, partner)].speedup = exp(isnan(value) ? otherwise : value);
}

int speedups_complete(struct speedups *table)
{
    struct row rows[SPEEDUPS_MAX_APPLICATIONS];
    int missing = 0;
    for (int app = 0; app < table->count; app++)
        rows[app] = row_statistics(table, app);
    for (int partner = 0; partner < table->count; partner++) {
        double effect = effect_of(table, rows, partner);
        for (int app = 0; app < table->count; app++) {
            double guess = app == partner ? 0 : fmax(rows[app].mean + effect, rows[app].low);
            missing += isnan(mean_log(table, app, partner)) != 0;
            finalise_cell(table, app, partner, fmin(guess, rows[app].high));
        }
    }
    for (int app = 0; app < table->count; app++)
        finalise_cell(table, app, SPEEDUPS_IDLE, rows[app].high);
    return missing;
}

int speedups_count(const struct speedups *table)
{
    return table->count;
}

double speedups_get(const struct speedups *table, int app, int partner)
{
    return table->cells[index_of(table, app, partner)].speedup;
}
