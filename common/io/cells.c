#include "common/io/cells.h"

static bool is_padding(const struct cells *cells, char c)
{
    return c == ' ' || (c == '\t' && cells->separator != '\t');
}

static const char *skip_padding(const struct cells *cells, const char *text)
{
    while (is_padding(cells, *text))
        text++;
    return text;
}

static bool ends_cell(const struct cells *cells, char c)
{
    return c == '\0' || c == cells->separator || (c == '\t' && cells->separator == ' ');
}

/* Copies a quoted cell without its quotes, and advances both pointers. */
static int copy_quoted(struct cells *cells, struct lines *more, const char **text, char **out,
                       struct errmsg *err)
{
    const char *in = *text + 1;
    while (*in != '"' || in[1] == '"') {
        if (*out >= cells->store + LINES_MAX_BYTES)
            return error_set(err, "a quotation mark is not closed within the limit of 1 MiB");
        if (*in) {
            *(*out)++ = *in;
            in += *in == '"' ? 2 : 1;
            continue;
        }
        int status = more ? lines_next(more, &in, err) : 0;
        if (status <= 0)
            return status < 0 ? -1 : error_set(err, "a quotation mark is never closed");
        *(*out)++ = '\n';
    }
    *text = cells->separator == ' ' ? in + 1 : skip_padding(cells, in + 1);
    if (!ends_cell(cells, **text))
        return error_set(err, "text follows a closing quotation mark");
    return 0;
}

int cells_split(struct cells *cells, const char *text, struct lines *more, struct errmsg *err)
{
    char *out = cells->store;
    const char *limit = cells->store + sizeof cells->store - 1;
    for (cells->count = 0;; text++) {
        if (cells->count == CELLS_MAX)
            return error_set(err, "there are more than %d columns", CELLS_MAX);
        char *cell = out;
        text = skip_padding(cells, text);
        if (*text == '"' && cells->quoting && copy_quoted(cells, more, &text, &out, err) < 0)
            return -1;
        while (out < limit && !ends_cell(cells, *text))
            *out++ = *text++;
        if (out >= limit)
            return error_set(err, "the row is longer than the limit of 1 MiB");
        while (out > cell && (out[-1] == ' ' || out[-1] == '\t'))
            out--;
        *out++ = '\0';
        cells->items[cells->count++] = skip_padding(cells, cell);
        if (*text == '\0')
            return 0;
    }
}

int cells_filled_width(const struct cells *cells)
{
    int width = cells->count;
    while (width > 0 && cells->items[width - 1][0] == '\0')
        width--;
    return width;
}
