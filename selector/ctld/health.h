/* Keeps the health file, which `weft status` and `weft doctor` read, up to date. For one thread. */
#ifndef WEFT_SELECTOR_CTLD_HEALTH_H
#define WEFT_SELECTOR_CTLD_HEALTH_H

#include "common/health/health_file.h"
#include "store/store.h"

/* Returns whether the health is to be saved: it has changed, or the file is getting old. */
bool health_take(struct controller_health *health, struct store *store, bool automatic);

/* This waits for the disk, so the caller must hold no lock. */
void health_save(const struct controller_health *health);

#endif
