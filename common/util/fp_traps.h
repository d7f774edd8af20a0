/* A program may trap on invalid floating-point operations, as with gfortran's -ffpe-trap, while
 * Weft computes with NAN. <fenv.h> would require libm. Other processors than x86 rarely have traps.
 */
#ifndef WEFT_COMMON_UTIL_FP_TRAPS_H
#define WEFT_COMMON_UTIL_FP_TRAPS_H

#ifdef __x86_64__
#include <xmmintrin.h>

/* Returns what fp_traps_restore() takes. */
static inline unsigned fp_traps_hold(void)
{
    unsigned before = _mm_getcsr();
    _mm_setcsr(before | _MM_MASK_MASK);
    return before;
}

/* Also takes back the exception flags that were raised meanwhile. */
static inline void fp_traps_restore(unsigned before)
{
    _mm_setcsr(before);
}
#else
static inline unsigned fp_traps_hold(void)
{
    return 0;
}

static inline void fp_traps_restore(unsigned before)
{
    (void)before;
}
#endif

#endif
