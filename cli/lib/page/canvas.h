/* The frame of a plot in SVG: scales, axes and labels. */
#ifndef WEFT_CLI_LIB_PAGE_CANVAS_H
#define WEFT_CLI_LIB_PAGE_CANVAS_H

#include "cli/lib/page/renderer.h"

/* Maps values from `low` to `high` onto pixels from `from` to `to`. */
struct scale {
    double low, high;
    double from, to;
};

struct canvas {
    FILE *out;
    const struct plot *plot;
    struct scale x, y;
};

/* A scale that holds no value yet. */
struct scale scale_empty(void);
/* Widens the scale to hold the value, if that is finite. */
void scale_include(struct scale *scale, double value);
double scale_at(const struct scale *scale, double value);

/* Opens a figure whose plotting area is `height` pixels high, with space on its left for a label
 * of `label_length` characters. Returns false if the page shows no plots. */
bool canvas_begin(struct canvas *canvas, struct page *page, double height, size_t label_length);
void canvas_end(const struct canvas *canvas);

/* Grid lines, numbers and the axis's label. */
void canvas_x_axis(const struct canvas *canvas);
void canvas_y_axis(const struct canvas *canvas);

/* A label on the left of the plotting area. */
void canvas_row_label(const struct canvas *canvas, double y, const char *text);
void canvas_text(const struct canvas *canvas, const char *class, double x, double y,
                 const char *text);
void canvas_line(const struct canvas *canvas, const char *class, double x1, double y1, double x2,
                 double y2);

#endif
