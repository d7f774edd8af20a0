/* The list of actions. */
#ifndef WEFT_PMPI_INTERCEPT_ACTIONS_H
#define WEFT_PMPI_INTERCEPT_ACTIONS_H

#include "pmpi/core/action.h"

/* In the order in which their hooks run, and ending with NULL. */
extern const struct action *const all_actions[];

#endif
