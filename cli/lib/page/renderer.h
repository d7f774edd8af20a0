/* What the parts of cli/lib/page/page.h share: the page itself, and its two renderers. */
#ifndef WEFT_CLI_LIB_PAGE_RENDERER_H
#define WEFT_CLI_LIB_PAGE_RENDERER_H

#include <stdio.h>

#include "cli/lib/page/page.h"
#include "common/util/vector.h"

/* A table with its titles as the first row, or headlines as rows of label, value and note. */
struct page_cells {
    VECTOR(char *) texts;
    size_t columns;
    bool are_headlines;
};

struct renderer {
    void (*prose)(struct page *page, enum prose kind, const char *text);
    void (*headlines)(struct page *page, const struct page_cells *cells);
    void (*table)(struct page *page, const struct page_cells *cells);
    const char *ending;
};

extern const struct renderer text_renderer, html_renderer;

struct page {
    const struct renderer *renderer;
    FILE *out; /* in memory, until the page is complete */
    struct page_cells pending;
    bool detailed;
    bool after_heading;
    bool out_of_memory;
};

/* Renders the pending table or headlines, so that something else can follow. */
void page_flush(struct page *page);

/* Escapes text for an element or a quoted attribute. */
void html_escape(FILE *out, const char *text);

#endif
