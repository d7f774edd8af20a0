/* Prints each core's lost share and longest gap, and names the cores that stand out. */
#ifndef WEFT_CONTRIB_VARBENCH_GAPS_H
#define WEFT_CONTRIB_VARBENCH_GAPS_H

#include "contrib/varbench/kernel.h"
#include "contrib/varbench/location.h"

/* Collective. `locations` has every rank's, on rank 0. */
void gaps_print(struct gaps_seen own, const struct location *locations);

#endif
