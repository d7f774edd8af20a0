/* Work whose time depends on nothing but the core's frequency. */
#ifndef WEFT_COMMON_UTIL_SPIN_H
#define WEFT_COMMON_UTIL_SPIN_H

#include <stdint.h>

/* About 2 microseconds. Each step needs the one before, so a sibling thread hardly disturbs it. */
static inline void spin_briefly(void)
{
    uint64_t value = 1;
    for (int i = 0; i < 1500; i++) {
        value = value * value + 1;
        __asm__ volatile("" : "+r"(value));
    }
}

#endif
