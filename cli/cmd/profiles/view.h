/* Showing profiles. */
#ifndef WEFT_CLI_CMD_PROFILES_VIEW_H
#define WEFT_CLI_CMD_PROFILES_VIEW_H

#include "cli/lib/page/page.h"
#include "common/util/vector.h"
#include "model/profile/profile.h"

/* Some of the profiles, in order of name, user and size. */
struct selection {
    const struct profiles *profiles;
    VECTOR(const struct profile *) chosen;
    bool with_history; /* JSON also gives the partners and runs of each */
};

/* For page_present(). `data` is a struct selection. */
void selection_list(const void *data, struct page *page);
void selection_explain(const void *data, struct page *page);
void selection_print_json(const void *data);

#endif
