/* The interposer's clock: the processor's own counter where user code can read one. Ticks of
 * different ranks are never compared. */
#ifndef WEFT_PMPI_CORE_CLOCK_H
#define WEFT_PMPI_CORE_CLOCK_H

#include <stdint.h>

#include "common/util/clock.h"

static inline uint64_t clock_ticks(void)
{
#if defined(__x86_64__) && !defined(WEFT_PORTABLE_CLOCK)
    return __builtin_ia32_rdtsc();
#else
    return (uint64_t)clock_monotonic_ns();
#endif
}

/* Measures the rate of ticks over the time between the two calls. The second waits, if necessary,
 * until that time is long enough for an accurate result. */
void clock_calibration_begin(void);
void clock_calibration_end(void);

/* Conversions, valid once calibrated. */
double clock_seconds(uint64_t ticks);
int64_t clock_ns(uint64_t ticks);
uint64_t clock_ticks_in(double seconds);

#endif
