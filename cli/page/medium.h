/* What the parts of cli/page.h share: the page itself, and the two ways to set it. */
#ifndef WEFT_CLI_PAGE_MEDIUM_H
#define WEFT_CLI_PAGE_MEDIUM_H

#include <stdio.h>

#include "cli/page.h"

enum prose {
    PROSE_HEADING,
    PROSE_PARAGRAPH,
    PROSE_NOTICE
};

/* A table with its titles as the first row, or figures as rows of label, value and note. */
struct cells {
    char **texts;
    size_t count, capacity, columns;
    bool are_figures;
};

struct medium {
    void (*begin)(struct page *page, const char *title);
    void (*prose)(struct page *page, enum prose kind, const char *text);
    void (*figures)(struct page *page, const struct cells *cells);
    void (*table)(struct page *page, const struct cells *cells);
    const char *ending;
};

extern const struct medium medium_text, medium_html;

struct page {
    const struct medium *medium;
    char *path;
    FILE *out; /* writes to `content` */
    char *content;
    size_t length;
    struct cells pending;
    bool after_heading;
    bool out_of_memory;
};

/* Sets the pending table or figures, so that something else can follow. */
void page_flush(struct page *page);

/* Writes text so that it stays text in an element or a quoted attribute. */
void html_escape(FILE *out, const char *text);

#endif
