/* Whether someone has promised that every rank runs Weft. */
#ifndef WEFT_PMPI_BOOTSTRAP_VOUCH_H
#define WEFT_PMPI_BOOTSTRAP_VOUCH_H

#include <stdbool.h>

/* True if the user has set WEFT_ALL_RANKS, or if the SPANK plugin vouches for this very process.
 * Requires `world.size`. */
bool vouch_is_given(void);

#endif
