/* What other actions may ask of --slack=dvfs. */
#ifndef WEFT_PMPI_DVFS_H
#define WEFT_PMPI_DVFS_H

#include <stdbool.h>

/* While held, this rank's cores and whatever shares their frequency run at full speed: call it with
 * true before lending them, and with false when they are back. Safe at any time, on any thread.
 * It takes some microseconds if the cores were slow, and next to nothing otherwise. */
void dvfs_hold(bool held);

#endif
