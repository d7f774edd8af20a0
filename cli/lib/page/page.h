/* A command's result, described once and shown in the terminal or as one HTML file.
 *
 * The HTML has no script, loads nothing, and follows the reader's light or dark setting. Every
 * string is treated as text, never as markup or a terminal code, and is copied at once. The
 * functions that add to a page cannot fail; page_write() reports what went wrong in them.
 */
#ifndef WEFT_CLI_LIB_PAGE_PAGE_H
#define WEFT_CLI_LIB_PAGE_PAGE_H

#include <stdbool.h>
#include <stddef.h>

#include "common/util/error.h"

#define PAGE_PRINTF(index) __attribute__((format(printf, index, (index) + 1)))

struct page;

/* Fills a page with the result, beginning with page_title(). */
typedef void page_describer(const void *result, struct page *page);

/* Writes the page to the file `html_path`, or as text to standard output if that is NULL. */
int page_write(const char *html_path, page_describer *describe, const void *result,
               struct errmsg *err);

/* A command's --html, --json and --details. */
struct page_options {
    const char *html_path;
    bool json;
    bool details; /* in the terminal too */
};

/* How a command ends: writes the HTML file if one was asked for, and then prints JSON or text. */
int page_present(struct page_options options, page_describer *describe,
                 void (*print_json)(const void *result), const void *result, struct errmsg *err);

bool page_is_html(const struct page *page);

/* Whether to add what would not fit on a terminal's screen. HTML always has space for that. */
bool page_is_detailed(const struct page *page);

enum prose {
    PROSE_TITLE,
    PROSE_HEADING,
    PROSE_PARAGRAPH,
    PROSE_NOTICE /* a paragraph that stands out: advice, or a warning */
};
void page_prose(struct page *page, enum prose kind, const char *format, ...) PAGE_PRINTF(3);
#define page_title(page, ...) page_prose(page, PROSE_TITLE, __VA_ARGS__)
#define page_heading(page, ...) page_prose(page, PROSE_HEADING, __VA_ARGS__)
#define page_paragraph(page, ...) page_prose(page, PROSE_PARAGRAPH, __VA_ARGS__)
#define page_notice(page, ...) page_prose(page, PROSE_NOTICE, __VA_ARGS__)

/* A headline number. Several in a row are shown together. `note` may be NULL. */
void page_headline(struct page *page, const char *label, const char *value, const char *note);

/* Starts a table. `columns` ends with NULL, and a title that starts with '>' is right-aligned,
 * as for numbers. Cells then fill it row by row, until anything else is added. */
void page_table(struct page *page, const char *const columns[]);
void page_cell(struct page *page, const char *format, ...) PAGE_PRINTF(2);

/* Short texts for a measured value: "1.25 ms", "12.5%", and "1.250" for 3 decimals. A value that
 * is not finite reads "unavailable". Use as page_cell(page, "%s", page_seconds(x).text). */
struct page_value {
    char text[32];
};
struct page_value page_seconds(double seconds);
struct page_value page_bytes(double bytes);
/* As page_seconds(), but in hours or days where that is long. */
struct page_value page_duration(double seconds);
struct page_value page_percent(double fraction);
struct page_value page_number(double value, int decimals);
/* Rounded, and as "12,345". */
struct page_value page_whole(double value);

/* Plots appear in HTML only. They leave out values that are not finite. */
struct plot {
    const char *title;
    const char *x_label, *y_label; /* may be NULL */
    double reference;              /* unless 0, a dashed line marks this value */
};

/* Horizontal bars from zero, along x_label. */
struct plot_bar {
    const char *label;
    double value;
    double low, high; /* an interval, drawn if low < high */
};
void page_bars(struct page *page, const struct plot *plot, const struct plot_bar *bars,
               size_t count);

/* Lines over y from zero. A long one is downsampled, and keeps its peaks. */
struct plot_line {
    const char *label; /* for the legend; may be NULL */
    const double *x;   /* ascending; NULL for 0, 1, 2... */
    const double *y;
    size_t count;
};
void page_lines(struct page *page, const struct plot *plot, const struct plot_line *lines,
                size_t count);

/* One violin for each sample, along x_label, with its median and quartiles. */
struct plot_sample {
    const char *label;
    const double *values; /* in any order */
    size_t count;
};
void page_distributions(struct page *page, const struct plot *plot,
                        const struct plot_sample *samples, size_t count);

/* A grid of shades. Every cell is drawn, so keep to a few hundred each way. */
struct plot_grid {
    const double *fractions; /* from 0 to 1, row by row */
    size_t rows, columns;
    const char *const *row_labels;
    double x_end; /* the columns span x from 0 to this */
    const char *shade_label;
};
void page_heat_map(struct page *page, const struct plot *plot, const struct plot_grid *grid);

#endif
