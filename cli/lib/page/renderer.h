/* What the parts of cli/lib/page/page.h share: the page itself, and the two ways to set it. */
#ifndef WEFT_CLI_LIB_PAGE_RENDERER_H
#define WEFT_CLI_LIB_PAGE_RENDERER_H

#include <stdio.h>

#include "cli/lib/page/page.h"

enum prose {
    PROSE_HEADING,
    PROSE_PARAGRAPH,
    PROSE_NOTICE
};

/* A table with its titles as the first row, or headlines as rows of label, value and note. */
struct cells {
    char **texts;
    size_t count, capacity, columns;
    bool are_headlines;
};

struct renderer {
    void (*begin)(struct page *page, const char *title);
    void (*prose)(struct page *page, enum prose kind, const char *text);
    void (*headlines)(struct page *page, const struct cells *cells);
    void (*table)(struct page *page, const struct cells *cells);
    const char *ending;
};

extern const struct renderer text_renderer, html_renderer;

struct page {
    const struct renderer *renderer;
    char *path;
    FILE *out; /* writes to `content` */
    char *content;
    size_t length;
    struct cells pending;
    bool after_heading;
    bool out_of_memory;
};

/* Sets the pending table or headlines, so that something else can follow. */
void page_flush(struct page *page);

/* Writes text so that it stays text in an element or a quoted attribute. */
void html_escape(FILE *out, const char *text);

#endif
