/* The controller's list of applications that have failed on a lane, and the file that keeps it.
 * Each function takes the list's own lock, which comes after all others. */
#ifndef WEFT_SELECTOR_CTLD_FAILURE_FILE_H
#define WEFT_SELECTOR_CTLD_FAILURE_FILE_H

#include "selector/compat/compat.h"

void failure_file_load(void);

bool failure_file_has(uint32_t uid, const char *name);

/* Returns whether the list has changed, and is to be saved. */
bool failure_file_note_end(const job_record_t *job);

/* Must not be called under slurmctld's locks. */
void failure_file_save(void);

#endif
