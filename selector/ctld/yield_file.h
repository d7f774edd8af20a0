/* Keeps the yield in StateSaveLocation, so that a restart or a reconfiguration does not send
 * automatic striping back to trials. Both functions wait for the disk, so the caller must hold no
 * lock. */
#ifndef WEFT_SELECTOR_CTLD_YIELD_FILE_H
#define WEFT_SELECTOR_CTLD_YIELD_FILE_H

#include "model/sched/yield.h"

/* Zeroes *yield if there is no valid file. */
void yield_file_load(struct yield *yield);

void yield_file_save(const struct yield *yield);

#endif
