/* How many cache misses make an application memory-bound on this machine.
 *
 * Caches and prefetchers differ, and so does what a processor counts as a miss. The threshold
 * starts from published figures, and moves only if this machine's applications contradict them.
 */
#ifndef WEFT_MODEL_PROFILE_MISS_SCALE_H
#define WEFT_MODEL_PROFILE_MISS_SCALE_H

#include "model/profile/profile.h"

/* Midway, by ratio, between the published figures for FT and MILC. */
#define MEMORY_MISSES_PER_KI 0.9

/* The misses in 1,000 instructions that the run would have had on compact nodes, or NAN. */
double compact_misses_per_ki(const struct run *run);

/* The factor for the thresholds, from a scan of all profiles. 1 if too little is known, or if
 * memory runs out. */
double miss_scale_of(const struct profiles *profiles);

#endif
