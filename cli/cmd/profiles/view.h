/* Showing profiles. */
#ifndef WEFT_CLI_CMD_PROFILES_VIEW_H
#define WEFT_CLI_CMD_PROFILES_VIEW_H

#include "common/util/vector.h"
#include "model/profile/profile.h"

/* Some of the profiles, in order of name, user and size. */
struct selection {
    const struct profiles *profiles;
    VECTOR(const struct profile *) chosen;
};

int selection_list(const struct selection *selection, struct errmsg *err);
int selection_explain(const struct selection *selection, struct errmsg *err);

/* With `explain`, each profile has its partners and its runs. */
void selection_print_json(const struct selection *selection, bool explain);

#endif
