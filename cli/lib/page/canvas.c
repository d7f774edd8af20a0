#include "cli/lib/page/canvas.h"

#include <math.h>
#include <string.h>

#include "common/util/array.h"
#include "common/util/utf8.h"

enum {
    WIDTH = 900,
    TOP = 12,
    RIGHT = 70,
    BOTTOM = 48,
    CHARACTER_WIDTH = 8,
    MAX_LABEL_LENGTH = 36,
    MAX_TICKS = 8
};

struct scale scale_empty(void)
{
    return (struct scale){.low = INFINITY, .high = -INFINITY};
}

void scale_include(struct scale *scale, double value)
{
    if (!isfinite(value))
        return;
    scale->low = fmin(scale->low, value);
    scale->high = fmax(scale->high, value);
}

double scale_at(const struct scale *scale, double value)
{
    double fraction = (value - scale->low) / (scale->high - scale->low);
    return scale->from + fraction * (scale->to - scale->from);
}

/* An empty scale, or one of a single value, still needs a width. */
static void scale_place(struct scale *scale, double from, double to)
{
    if (scale->low > scale->high)
        scale->low = scale->high = 0;
    if (scale->high - scale->low <= 1e-9 * fabs(scale->high)) {
        double margin = scale->high == 0 ? 1 : 0.1 * fabs(scale->high);
        scale->low -= scale->low == 0 ? 0 : margin;
        scale->high += margin;
    }
    scale->from = from;
    scale->to = to;
}

/* Round values on the scale: multiples of 1, 2 or 5 times a power of ten. */
static int scale_ticks(const struct scale *scale, double ticks[MAX_TICKS])
{
    double least = (scale->high - scale->low) / (MAX_TICKS - 1);
    double power = pow(10, floor(log10(least)));
    double step = power * (least <= power       ? 1
                           : least <= 2 * power ? 2
                           : least <= 5 * power ? 5
                                                : 10);
    double first = ceil(scale->low / step);
    int count = 0;
    for (; count < MAX_TICKS && (first + count) * step <= scale->high + 1e-9 * step; count++)
        ticks[count] = (first + count) * step;
    return count;
}

bool canvas_begin(struct canvas *canvas, struct page *page, double height, size_t label_length)
{
    page_flush(page);
    if (!page_is_html(page))
        return false;
    double left = 12 + CHARACTER_WIDTH * (double)MIN(label_length, MAX_LABEL_LENGTH);
    canvas->out = page->out;
    scale_place(&canvas->x, left, WIDTH - RIGHT);
    scale_place(&canvas->y, TOP + height, TOP);
    fputs("<figure><figcaption>", page->out);
    html_escape(page->out, canvas->plot->title);
    fprintf(page->out, "</figcaption>\n<svg viewBox=\"0 0 %d %.0f\" role=\"img\" aria-label=\"",
            WIDTH, TOP + height + BOTTOM);
    html_escape(page->out, canvas->plot->title);
    fputs("\">\n", page->out);
    return true;
}

void canvas_end(const struct canvas *canvas)
{
    fputs("</svg></figure>\n", canvas->out);
}

void canvas_text(const struct canvas *canvas, const char *class, double x, double y,
                 const char *text)
{
    fprintf(canvas->out, "<text class=\"%s\" x=\"%.1f\" y=\"%.1f\">", class, x, y);
    html_escape(canvas->out, text);
    fputs("</text>\n", canvas->out);
}

void canvas_line(const struct canvas *canvas, const char *class, double x1, double y1, double x2,
                 double y2)
{
    fprintf(canvas->out, "<path class=\"%s\" d=\"M%.1f %.1fL%.1f %.1f\"/>\n", class, x1, y1, x2,
            y2);
}

void canvas_row_label(const struct canvas *canvas, double y, const char *text)
{
    char shortened[MAX_LABEL_LENGTH + 1];
    if (strlen(text) > MAX_LABEL_LENGTH) {
        int kept = MAX_LABEL_LENGTH - 3;
        while (kept > 0 && utf8_continues(text[kept]))
            kept--;
        snprintf(shortened, sizeof shortened, "%.*s...", kept, text);
        text = shortened;
    }
    canvas_text(canvas, "end", canvas->x.from - 8, y, text);
}

void canvas_x_axis(const struct canvas *canvas)
{
    const struct scale *x = &canvas->x, *y = &canvas->y;
    double ticks[MAX_TICKS];
    for (int i = 0, count = scale_ticks(x, ticks); i < count; i++) {
        char number[32];
        snprintf(number, sizeof number, "%.7g", ticks[i]);
        double at = scale_at(x, ticks[i]);
        canvas_line(canvas, "grid", at, y->to, at, y->from + 4);
        canvas_text(canvas, "middle", at, y->from + 15, number);
    }
    if (canvas->plot->x_label)
        canvas_text(canvas, "middle", (x->from + x->to) / 2, y->from + 36, canvas->plot->x_label);
}

void canvas_y_axis(const struct canvas *canvas)
{
    const struct scale *x = &canvas->x, *y = &canvas->y;
    double ticks[MAX_TICKS];
    for (int i = 0, count = scale_ticks(y, ticks); i < count; i++) {
        char number[32];
        snprintf(number, sizeof number, "%.7g", ticks[i]);
        double at = scale_at(y, ticks[i]);
        canvas_line(canvas, "grid", x->from, at, x->to, at);
        canvas_row_label(canvas, at, number);
    }
    if (canvas->plot->y_label) {
        fputs("<g transform=\"rotate(-90)\">", canvas->out);
        canvas_text(canvas, "middle", -(y->from + y->to) / 2, 10, canvas->plot->y_label);
        fputs("</g>\n", canvas->out);
    }
}
