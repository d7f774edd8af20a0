/* Bars, lines, violins and heat maps. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <gsl/gsl_sort_double.h>
#include <gsl/gsl_statistics_double.h>

#include "cli/lib/page/canvas.h"
#include "common/util/array.h"

enum {
    COLOURS = 6, /* .c0 to .c5 in the style sheet */
    BAR_PITCH = 26,
    LINES_HEIGHT = 260,
    NUMBER_LENGTH = 9,
    VIOLIN_PITCH = 44,
    VIOLIN_BINS = 160,
    SHADES = 20,
    LABEL_PITCH = 20
};

static void include_reference(struct scale *scale, const struct plot *plot)
{
    if (plot->reference != 0)
        scale_include(scale, plot->reference);
}

static void draw_x_reference(const struct canvas *canvas)
{
    double x = scale_at(&canvas->x, canvas->plot->reference);
    if (canvas->plot->reference != 0 && isfinite(x))
        canvas_line(canvas, "reference", x, canvas->y.from, x, canvas->y.to);
}

static void draw_bar(const struct canvas *canvas, const struct plot_bar *bar, double y)
{
    double zero = scale_at(&canvas->x, 0);
    double tip = isfinite(bar->value) ? scale_at(&canvas->x, bar->value) : zero;
    double end = fmax(zero, tip);
    canvas_row_label(canvas, y, bar->label);
    fprintf(canvas->out, "<path class=\"area c0\" d=\"M%.1f %.1fH%.1fv18H%.1fz\"/>\n", zero, y - 9,
            tip, zero);
    if (bar->low < bar->high && isfinite(bar->high - bar->low)) {
        double high = scale_at(&canvas->x, bar->high);
        fprintf(canvas->out, "<path class=\"mark\" d=\"M%.1f %.1fv8m0-4H%.1fm0-4v8\"/>\n",
                scale_at(&canvas->x, bar->low), y - 4, high);
        end = fmax(end, high);
    }
    struct page_value number = page_whole(bar->value);
    if (fabs(bar->value) < 1e3)
        snprintf(number.text, sizeof number.text, "%.4g", bar->value);
    canvas_text(canvas, "start", end + 6, y, number.text);
}

void page_bars(struct page *page, const struct plot *plot, const struct plot_bar *bars,
               size_t count)
{
    struct canvas canvas = {.plot = plot};
    size_t label_length = 0;
    include_reference(&canvas.x, plot);
    for (size_t i = 0; i < count; i++) {
        scale_include(&canvas.x, bars[i].value);
        scale_include(&canvas.x, bars[i].low);
        scale_include(&canvas.x, bars[i].high);
        label_length = MAX(label_length, strlen(bars[i].label));
    }
    if (!canvas_begin(&canvas, page, BAR_PITCH * (double)count, label_length))
        return;
    canvas_x_axis(&canvas);
    for (size_t i = 0; i < count; i++)
        draw_bar(&canvas, &bars[i], canvas.y.to + BAR_PITCH * ((double)i + 0.5));
    draw_x_reference(&canvas);
    canvas_end(&canvas);
}

static double x_of(const struct plot_line *line, size_t i)
{
    return line->x ? line->x[i] : (double)i;
}

/* The points that fall on one pixel's width are drawn as their lowest, highest and last. */
static void draw_line(const struct canvas *canvas, const struct plot_line *line, size_t colour)
{
    fprintf(canvas->out, "<path class=\"line c%zu\" d=\"", colour % COLOURS);
    char pen = 'M';
    for (size_t i = 0, next; i < line->count; i = next) {
        double x = scale_at(&canvas->x, x_of(line, i));
        struct scale range = scale_empty();
        scale_include(&range, line->y[i]);
        for (next = i + 1; next < line->count && scale_at(&canvas->x, x_of(line, next)) < x + 1;)
            scale_include(&range, line->y[next++]);
        if (range.low > range.high || !isfinite(x)) {
            pen = 'M';
            continue;
        }
        fprintf(canvas->out, "%c%.1f %.1fV%.1f", pen, x, scale_at(&canvas->y, range.low),
                scale_at(&canvas->y, range.high));
        if (next > i + 1 && isfinite(line->y[next - 1]))
            fprintf(canvas->out, "V%.1f", scale_at(&canvas->y, line->y[next - 1]));
        pen = 'L';
    }
    fputs("\"/>\n", canvas->out);
}

static void put_legend(FILE *out, const struct plot_line *lines, size_t count)
{
    fputs("<p>", out);
    for (size_t i = 0; i < count; i++) {
        if (!lines[i].label)
            continue;
        fprintf(out, "<span class=\"legend\"><span class=\"c%zu\">&#9632;</span> ", i % COLOURS);
        html_escape(out, lines[i].label);
        fputs("</span>\n", out);
    }
    fputs("</p>\n", out);
}

void page_lines(struct page *page, const struct plot *plot, const struct plot_line *lines,
                size_t count)
{
    struct canvas canvas = {.plot = plot, .x = scale_empty()};
    include_reference(&canvas.y, plot);
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < lines[i].count; j++) {
            scale_include(&canvas.x, x_of(&lines[i], j));
            scale_include(&canvas.y, lines[i].y[j]);
        }
    canvas.y.high *= 1.05;
    if (!canvas_begin(&canvas, page, LINES_HEIGHT, NUMBER_LENGTH))
        return;
    canvas_x_axis(&canvas);
    canvas_y_axis(&canvas);
    for (size_t i = 0; i < count; i++)
        draw_line(&canvas, &lines[i], i);
    double y = scale_at(&canvas.y, plot->reference);
    if (plot->reference != 0 && isfinite(y))
        canvas_line(&canvas, "reference", canvas.x.from, y, canvas.x.to, y);
    canvas_end(&canvas);
    put_legend(canvas.out, lines, count);
}

/* A histogram over the whole axis, smoothed over two bins each way. Returns its peak. */
static double estimate_density(const struct scale *axis, const double *values, size_t count,
                               double density[VIOLIN_BINS])
{
    static const double weights[] = {1, 4, 6, 4, 1};
    double peak = 0;
    for (size_t i = 0; i < count; i++) {
        double position = (values[i] - axis->low) / (axis->high - axis->low) * (VIOLIN_BINS - 1);
        long first = lround(position) - 2;
        for (long bin = MAX(first, 0); bin < MIN(first + 5, VIOLIN_BINS); bin++) {
            density[bin] += weights[bin - first];
            peak = fmax(peak, density[bin]);
        }
    }
    return peak;
}

static void draw_violin(const struct canvas *canvas, const double *sorted, size_t count, double y)
{
    const struct scale *x = &canvas->x;
    double density[VIOLIN_BINS] = {0};
    double peak = estimate_density(x, sorted, count, density);
    fputs("<path class=\"area c0\" d=\"M", canvas->out);
    for (int i = 0; i < 2 * VIOLIN_BINS; i++) {
        int bin = i < VIOLIN_BINS ? i : 2 * VIOLIN_BINS - 1 - i;
        /* A lone outlier must stay visible beside a tall peak. */
        double half = density[bin] > 0 ? fmax(1.5, 0.45 * VIOLIN_PITCH * density[bin] / peak) : 0;
        fprintf(canvas->out, " %.1f %.1f", x->from + (x->to - x->from) * bin / (VIOLIN_BINS - 1),
                i < VIOLIN_BINS ? y - half : y + half);
    }
    fputs("z\"/>\n", canvas->out);
    double quartiles[3];
    for (int i = 0; i < 3; i++)
        quartiles[i] =
            scale_at(x, gsl_stats_quantile_from_sorted_data(sorted, 1, count, (i + 1) / 4.0));
    canvas_line(canvas, "mark", quartiles[0], y, quartiles[2], y);
    canvas_line(canvas, "mark", quartiles[1], y - 7, quartiles[1], y + 7);
}

static bool draw_sample(const struct canvas *canvas, const struct plot_sample *sample, double y)
{
    double *sorted = calloc(sample->count + 1, sizeof *sorted);
    if (!sorted)
        return false;
    size_t count = 0;
    for (size_t i = 0; i < sample->count; i++)
        if (isfinite(sample->values[i]))
            sorted[count++] = sample->values[i];
    gsl_sort(sorted, 1, count);
    canvas_row_label(canvas, y, sample->label);
    if (count > 0)
        draw_violin(canvas, sorted, count, y);
    free(sorted);
    return true;
}

void page_distributions(struct page *page, const struct plot *plot,
                        const struct plot_sample *samples, size_t count)
{
    struct canvas canvas = {.plot = plot, .x = scale_empty()};
    size_t label_length = 0;
    include_reference(&canvas.x, plot);
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < samples[i].count; j++)
            scale_include(&canvas.x, samples[i].values[j]);
        label_length = MAX(label_length, strlen(samples[i].label));
    }
    if (!canvas_begin(&canvas, page, VIOLIN_PITCH * (double)count, label_length))
        return;
    canvas_x_axis(&canvas);
    for (size_t i = 0; i < count; i++)
        if (!draw_sample(&canvas, &samples[i], canvas.y.to + VIOLIN_PITCH * ((double)i + 0.5)))
            page->out_of_memory = true;
    draw_x_reference(&canvas);
    canvas_end(&canvas);
}

/* From 0 to SHADES, or -1 where nothing was measured. */
static int shade_of(double fraction)
{
    return isfinite(fraction) ? (int)lround(fmin(fmax(fraction, 0), 1) * SHADES) : -1;
}

/* One path holds every run of cells with a shade from `least` to `most`. */
static void put_runs(FILE *out, const struct plot_grid *grid, int least, int most)
{
    fputs(" d=\"", out);
    for (size_t row = 0; row < grid->rows; row++) {
        const double *cells = grid->fractions + row * grid->columns;
        for (size_t start = 0, end; start < grid->columns; start = end + 1) {
            for (end = start; end < grid->columns; end++)
                if (shade_of(cells[end]) < least || shade_of(cells[end]) > most)
                    break;
            if (end > start)
                fprintf(out, "M%zu %zuH%zuv1H%zuz", start, row, end, start);
        }
    }
    fputs("\"/>\n", out);
}

static void draw_cells(FILE *out, const struct plot_grid *grid, double x, double y, double width,
                       double height)
{
    fprintf(out, "<g transform=\"translate(%.1f %.1f) scale(%.5f %.5f)\">\n", x, y,
            width / (double)grid->columns, height / (double)grid->rows);
    fputs("<path class=\"ground\"", out);
    put_runs(out, grid, 0, SHADES);
    for (int shade = 1; shade <= SHADES; shade++) {
        fprintf(out, "<path class=\"heat\" opacity=\"%.2f\"", (double)shade / SHADES);
        put_runs(out, grid, shade, shade);
    }
    fputs("</g>\n", out);
}

static void draw_shade_key(const struct canvas *canvas, const char *label)
{
    double fractions[SHADES + 1];
    for (int i = 0; i <= SHADES; i++)
        fractions[i] = (double)i / SHADES;
    struct plot_grid key = {.fractions = fractions, .rows = 1, .columns = SHADES + 1};
    double x = canvas->x.to - 110, y = canvas->y.from + 36;
    char start[128];
    snprintf(start, sizeof start, "%s 0%%", label);
    canvas_text(canvas, "end", x - 6, y, start);
    draw_cells(canvas->out, &key, x, y - 6, 110, 12);
    canvas_text(canvas, "start", canvas->x.to + 6, y, "100%");
}

void page_heat_map(struct page *page, const struct plot *plot, const struct plot_grid *grid)
{
    if (grid->rows == 0 || grid->columns == 0)
        return;
    struct canvas canvas = {.plot = plot};
    scale_include(&canvas.x, grid->x_end);
    size_t label_length = 0;
    for (size_t row = 0; row < grid->rows; row++)
        label_length = MAX(label_length, strlen(grid->row_labels[row]));
    double pitch = fmin(fmax(floor(440 / (double)grid->rows), 2), 40);
    double height = pitch * (double)grid->rows;
    if (!canvas_begin(&canvas, page, height, label_length))
        return;
    canvas_x_axis(&canvas);
    draw_cells(canvas.out, grid, canvas.x.from, canvas.y.to, canvas.x.to - canvas.x.from, height);
    for (size_t row = 0; row < grid->rows; row += (size_t)ceil(LABEL_PITCH / pitch))
        canvas_row_label(&canvas, canvas.y.to + pitch * ((double)row + 0.5), grid->row_labels[row]);
    draw_shade_key(&canvas, grid->shade_label);
    canvas_end(&canvas);
}
