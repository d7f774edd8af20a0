#include "cli/lib/page/page.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "cli/lib/page/renderer.h"
#include "common/io/file.h"

static void page_destroy(struct page *page)
{
    if (!page)
        return;
    free(page->pending.texts);
    free(page->content);
    free(page->path);
    free(page);
}

struct page *page_create(const char *html_path, const char *title, struct errmsg *err)
{
    struct page *page = calloc(1, sizeof *page);
    if (!page || (html_path && !(page->path = strdup(html_path))) ||
        !(page->out = open_memstream(&page->content, &page->length))) {
        page_destroy(page);
        error_format(err, "out of memory");
        return NULL;
    }
    page->renderer = html_path ? &html_renderer : &text_renderer;
    page->renderer->begin(page, title);
    return page;
}

int page_finish(struct page *page, struct errmsg *err)
{
    page_flush(page);
    fputs(page->renderer->ending, page->out);
    bool failed = ferror(page->out) || page->out_of_memory;
    int result = 0;
    if (fclose(page->out) != 0 || failed)
        result = error_set(err, "out of memory");
    else if (page->path)
        result = file_replace(page->path, page->content, page->length, err);
    else
        fwrite(page->content, 1, page->length, stdout);
    page_destroy(page);
    return result;
}

bool page_is_html(const struct page *page)
{
    return page->renderer == &html_renderer;
}

void page_flush(struct page *page)
{
    struct cells *cells = &page->pending;
    if (cells->count > 0 && !page->out_of_memory) {
        (cells->are_headlines ? page->renderer->headlines : page->renderer->table)(page, cells);
        page->after_heading = false;
    }
    while (cells->count > 0)
        free(cells->texts[--cells->count]);
    cells->are_headlines = false;
}

__attribute__((format(printf, 3, 0))) static void add_prose(struct page *page, enum prose kind,
                                                            const char *format, va_list args)
{
    page_flush(page);
    char *text;
    if (vasprintf(&text, format, args) < 0) {
        page->out_of_memory = true;
        return;
    }
    page->renderer->prose(page, kind, text);
    page->after_heading = kind == PROSE_HEADING;
    free(text);
}

void page_heading(struct page *page, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_prose(page, PROSE_HEADING, format, args);
    va_end(args);
}

void page_paragraph(struct page *page, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_prose(page, PROSE_PARAGRAPH, format, args);
    va_end(args);
}

void page_notice(struct page *page, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_prose(page, PROSE_NOTICE, format, args);
    va_end(args);
}

static bool make_room(struct cells *cells)
{
    if (cells->count < cells->capacity)
        return true;
    size_t capacity = 2 * cells->capacity + 64;
    char **texts = reallocarray(cells->texts, capacity, sizeof *texts);
    if (!texts)
        return false;
    cells->texts = texts;
    cells->capacity = capacity;
    return true;
}

void page_cell(struct page *page, const char *format, ...)
{
    struct cells *cells = &page->pending;
    va_list args;
    va_start(args, format);
    if (make_room(cells) && vasprintf(&cells->texts[cells->count], format, args) >= 0)
        cells->count++;
    else
        page->out_of_memory = true;
    va_end(args);
}

void page_table(struct page *page, const char *const columns[])
{
    page_flush(page);
    for (; *columns; columns++)
        page_cell(page, "%s", *columns);
    page->pending.columns = page->pending.count;
}

void page_headline(struct page *page, const char *label, const char *value, const char *note)
{
    if (!page->pending.are_headlines)
        page_flush(page);
    page->pending.are_headlines = true;
    page->pending.columns = 3;
    page_cell(page, "%s", label);
    page_cell(page, "%s", value);
    page_cell(page, "%s", note ? note : "");
}

static struct page_value with_unit(double value, int decimals, const char *unit)
{
    struct page_value result = {"unavailable"};
    if (fabs(value) < 0.5 * pow(10, -decimals))
        value = 0; /* not "-0.0" */
    if (isfinite(value))
        snprintf(result.text, sizeof result.text, fabs(value) < 1e15 ? "%.*f%s" : "%.*e%s",
                 decimals, value, unit);
    return result;
}

struct page_value page_number(double value, int decimals)
{
    return with_unit(value, decimals, "");
}

struct page_value page_percent(double fraction)
{
    return with_unit(100 * fraction, 1, "%");
}

struct page_value page_seconds(double seconds)
{
    double size = fabs(seconds);
    if (size == 0)
        return with_unit(0, 0, " s");
    const char *unit = size >= 1 ? " s" : size >= 1e-3 ? " ms" : " us";
    double scale = size >= 1 ? 1 : size >= 1e-3 ? 1e3 : 1e6;
    return with_unit(seconds * scale, size * scale >= 100 ? 0 : size * scale >= 10 ? 1 : 2, unit);
}
