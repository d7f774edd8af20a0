/* The one limit on CPU numbers. */
#ifndef WEFT_COMMON_UTIL_CPU_LIMIT_H
#define WEFT_COMMON_UTIL_CPU_LIMIT_H

/* The largest NR_CPUS that Linux can be built with. Every CPU number is below it. */
#define MAX_CPUS 8192

#endif
