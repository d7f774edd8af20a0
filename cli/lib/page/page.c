#include "cli/lib/page/page.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "cli/lib/page/renderer.h"
#include "common/io/file.h"
#include "common/util/array.h"

static int write_page(const char *html_path, bool detailed, page_describer *describe,
                      const void *result, struct errmsg *err)
{
    char *content = NULL;
    size_t length;
    struct page page = {.renderer = html_path ? &html_renderer : &text_renderer,
                        .detailed = detailed || html_path,
                        .out = open_memstream(&content, &length)};
    if (!page.out)
        return error_set(err, "out of memory");
    describe(result, &page);
    page_flush(&page);
    fputs(page.renderer->ending, page.out);
    bool failed = ferror(page.out) || page.out_of_memory;
    int status = 0;
    if (fclose(page.out) != 0 || failed)
        status = error_set(err, "out of memory");
    else if (html_path)
        status = file_replace(html_path, content, length, err);
    else
        fwrite(content, 1, length, stdout);
    free(page.pending.texts.items);
    free(content);
    return status;
}

int page_write(const char *html_path, page_describer *describe, const void *result,
               struct errmsg *err)
{
    return write_page(html_path, false, describe, result, err);
}

int page_present(struct page_options options, page_describer *describe,
                 void (*print_json)(const void *result), const void *result, struct errmsg *err)
{
    if (options.html_path && page_write(options.html_path, describe, result, err) < 0)
        return -1;
    if (!options.json)
        return write_page(NULL, options.details, describe, result, err);
    print_json(result);
    return 0;
}

bool page_is_html(const struct page *page)
{
    return page->renderer == &html_renderer;
}

bool page_is_detailed(const struct page *page)
{
    return page->detailed;
}

void page_flush(struct page *page)
{
    struct page_cells *cells = &page->pending;
    if (cells->texts.count > 0 && !page->out_of_memory) {
        (cells->are_headlines ? page->renderer->headlines : page->renderer->table)(page, cells);
        page->after_heading = false;
    }
    while (cells->texts.count > 0)
        free(cells->texts.items[--cells->texts.count]);
    cells->are_headlines = false;
}

void page_prose(struct page *page, enum prose kind, const char *format, ...)
{
    page_flush(page);
    char *text;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    if (length < 0) {
        page->out_of_memory = true;
        return;
    }
    page->renderer->prose(page, kind, text);
    page->after_heading = kind == PROSE_TITLE || kind == PROSE_HEADING;
    free(text);
}

void page_cell(struct page *page, const char *format, ...)
{
    char *text;
    va_list args;
    va_start(args, format);
    if (vasprintf(&text, format, args) < 0) {
        page->out_of_memory = true;
    } else if (!vector_push(&page->pending.texts, text)) {
        page->out_of_memory = true;
        free(text);
    }
    va_end(args);
}

void page_table(struct page *page, const char *const columns[])
{
    page_flush(page);
    for (; *columns; columns++)
        page_cell(page, "%s", *columns);
    page->pending.columns = page->pending.texts.count;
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

struct page_value page_whole(double value)
{
    struct page_value number = page_number(value, 0);
    char *digits = number.text + (*number.text == '-');
    for (size_t count = strspn(digits, "0123456789"); count > 3; count -= 3) {
        memmove(digits + count - 2, digits + count - 3, strlen(digits + count - 3) + 1);
        digits[count - 3] = ',';
    }
    return number;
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

struct page_value page_duration(double seconds)
{
    static const double hour_s = 3600, day_s = 24 * 3600;
    if (seconds >= 10 * day_s)
        return with_unit(seconds / day_s, 1, " d");
    return seconds >= 2 * hour_s ? with_unit(seconds / hour_s, 2, " h") : page_seconds(seconds);
}

struct page_value page_bytes(double bytes)
{
    static const char *const units[] = {" B", " KiB", " MiB", " GiB", " TiB", " PiB"};
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < ARRAY_LENGTH(units); unit++)
        bytes /= 1024;
    return with_unit(bytes, unit > 0 && bytes < 10, units[unit]);
}
