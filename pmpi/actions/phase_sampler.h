/* Looks at the rank early in a phase, while it computes.
 *
 * A thread of its own does that, woken through a private descriptor, so the application keeps all
 * its signals and timers. The thread starts with the first look that is wanted.
 */
#ifndef WEFT_PMPI_ACTIONS_PHASE_SAMPLER_H
#define WEFT_PMPI_ACTIONS_PHASE_SAMPLER_H

#include "model/criticality/phase.h"

/* For the thread that started MPI: a phase has begun, and `due` is to be called on the other thread
 * after `delay_ns`. This replaces an earlier order, though one may be on its way already. */
void phase_sampler_schedule(int64_t start_ns, int64_t delay_ns, void (*due)(void));

/* What has happened since the last order. Must not run at the same time as
 * phase_sampler_schedule(). */
struct early_sample phase_sampler_read(void);

/* Returns when `due` can no longer be called. */
void phase_sampler_stop(void);

#endif
