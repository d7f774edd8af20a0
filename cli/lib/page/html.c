/* A page as one HTML file. */
#include "cli/lib/page/renderer.h"

static const char style[] = {
#include "page-style.inc"
    0};

void html_escape(FILE *out, const char *text)
{
    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++) {
        if (*byte == '<' || *byte == '>' || *byte == '&' || *byte == '"' || *byte == '\'')
            fprintf(out, "&#%d;", *byte);
        else
            fputc(*byte < ' ' || *byte == 0x7f ? '?' : *byte, out);
    }
}

static void put_element(FILE *out, const char *tag, const char *class, const char *text)
{
    fprintf(out, "<%s", tag);
    if (class)
        fprintf(out, " class=\"%s\"", class);
    fputc('>', out);
    html_escape(out, text);
    fprintf(out, "</%s>\n", tag);
}

static void begin(struct page *page, const char *title)
{
    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" "
          "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
          "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n",
          page->out);
    put_element(page->out, "title", NULL, title);
    fprintf(page->out, "<style>\n%s</style>\n</head>\n<body>\n<main>\n", style);
    put_element(page->out, "h1", NULL, title);
}

static void prose(struct page *page, enum prose kind, const char *text)
{
    if (kind == PROSE_TITLE)
        begin(page, text);
    else
        put_element(page->out, kind == PROSE_HEADING ? "h2" : "p",
                    kind == PROSE_NOTICE ? "notice" : NULL, text);
}

static void headlines(struct page *page, const struct page_cells *cells)
{
    fputs("<dl>\n", page->out);
    for (size_t i = 0; i < cells->texts.count; i += cells->columns) {
        fputs("<div>\n", page->out);
        put_element(page->out, "dt", NULL, cells->texts.items[i]);
        put_element(page->out, "dd", "value", cells->texts.items[i + 1]);
        put_element(page->out, "dd", NULL, cells->texts.items[i + 2]);
        fputs("</div>\n", page->out);
    }
    fputs("</dl>\n", page->out);
}

static void table(struct page *page, const struct page_cells *cells)
{
    fputs("<div class=\"wide\"><table>\n", page->out);
    for (size_t i = 0; i < cells->texts.count; i++) {
        size_t column = i % cells->columns;
        bool is_title = i < cells->columns;
        bool to_right = cells->texts.items[column][0] == '>';
        fputs(column == 0 ? "<tr>" : "", page->out);
        put_element(page->out, is_title ? "th" : "td", to_right ? "number" : NULL,
                    cells->texts.items[i] + (is_title && to_right));
    }
    fputs("</table></div>\n", page->out);
}

const struct renderer html_renderer = {prose, headlines, table, "</main>\n</body>\n</html>\n"};
