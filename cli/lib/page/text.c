/* A page as plain text for the terminal. */
#include <string.h>

#include "cli/lib/output.h"
#include "cli/lib/page/renderer.h"
#include "common/util/array.h"
#include "common/util/utf8.h"

enum {
    LINE_WIDTH = 80,
    MAX_COLUMNS = 32
};

/* Counts characters rather than the bytes of UTF-8. */
static size_t width_of(const char *text, size_t bytes)
{
    size_t width = 0;
    for (size_t i = 0; i < bytes && text[i]; i++)
        width += !utf8_continues(text[i]);
    return width;
}

static void put_bold(FILE *out, const char *text)
{
    bool colour = output_has_colour();
    fputs(colour ? "\033[1m" : "", out);
    output_text(out, text);
    fputs(colour ? "\033[0m\n" : "\n", out);
}

static void put_word(FILE *out, const char *word, size_t bytes)
{
    char copy[1024];
    snprintf(copy, sizeof copy, "%.*s", (int)MIN(bytes, sizeof copy - 1), word);
    output_text(out, copy);
}

static void put_wrapped(FILE *out, const char *margin, const char *text)
{
    size_t column = 0;
    while (*(text += strspn(text, " "))) {
        size_t bytes = strcspn(text, " ");
        size_t width = width_of(text, bytes);
        if (column > 0 && column + 1 + width > LINE_WIDTH) {
            fputc('\n', out);
            column = 0;
        }
        column += (size_t)fprintf(out, "%s", column == 0 ? margin : " ") + width;
        put_word(out, text, bytes);
        text += bytes;
        margin = "  ";
    }
    fputc('\n', out);
}

static void prose(struct page *page, enum prose kind, const char *text)
{
    if (kind == PROSE_HEADING)
        fputc('\n', page->out);
    if (kind == PROSE_TITLE || kind == PROSE_HEADING)
        put_bold(page->out, text);
    else
        put_wrapped(page->out, kind == PROSE_NOTICE ? "* " : "  ", text);
}

static void put_rows(struct page *page, const struct page_cells *cells, const bool *to_right)
{
    if (cells->columns == 0)
        return;
    size_t widths[MAX_COLUMNS] = {0};
    size_t titles = cells->are_headlines ? 0 : cells->columns;
    for (size_t i = 0; i < cells->texts.count; i++) {
        size_t column = i % cells->columns % MAX_COLUMNS;
        const char *text = cells->texts.items[i] + (i < titles && to_right[column]);
        widths[column] = MAX(widths[column], width_of(text, strlen(text)));
    }
    if (!page->after_heading)
        fputc('\n', page->out);
    size_t blanks = 0; /* deferred, so that no line ends in blanks */
    for (size_t i = 0; i < cells->texts.count; i++) {
        size_t column = i % cells->columns % MAX_COLUMNS;
        const char *text = cells->texts.items[i] + (i < titles && to_right[column]);
        size_t padding = widths[column] - width_of(text, strlen(text));
        blanks += 2 + (to_right[column] ? padding : 0);
        if (*text) {
            fprintf(page->out, "%*s", (int)blanks, "");
            output_text(page->out, text);
            blanks = 0;
        }
        blanks += to_right[column] ? 0 : padding;
        if ((i + 1) % cells->columns == 0 || i + 1 == cells->texts.count) {
            fputc('\n', page->out);
            blanks = 0;
        }
    }
}

static void headlines(struct page *page, const struct page_cells *cells)
{
    put_rows(page, cells, (const bool[MAX_COLUMNS]){false, true, false});
}

static void table(struct page *page, const struct page_cells *cells)
{
    bool to_right[MAX_COLUMNS] = {0};
    for (size_t i = 0; i < MIN(cells->columns, MAX_COLUMNS); i++)
        to_right[i] = cells->texts.items[i][0] == '>';
    put_rows(page, cells, to_right);
}

const struct renderer text_renderer = {prose, headlines, table, ""};
