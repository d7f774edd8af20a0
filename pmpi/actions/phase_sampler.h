/* Samples the rank's counters early in a phase, while it computes.
 *
 * A separate thread takes the sample, woken by a timerfd, so the application keeps all its signals
 * and timers. The thread starts when the first sample is scheduled.
 */
#ifndef WEFT_PMPI_ACTIONS_PHASE_SAMPLER_H
#define WEFT_PMPI_ACTIONS_PHASE_SAMPLER_H

#include "model/criticality/phase.h"

/* For the thread that started MPI, when a phase has begun: calls `due` on the sampler's thread
 * after `delay_ns`. This replaces any earlier schedule, though a call for that one may already be
 * under way. */
void phase_sampler_schedule(int64_t start_ns, int64_t delay_ns, void (*due)(void));

/* The increase in each counter since phase_sampler_schedule(), with which it must not run
 * concurrently. */
struct early_sample phase_sampler_read(void);

/* Returns when `due` can no longer be called. */
void phase_sampler_stop(void);

#endif
