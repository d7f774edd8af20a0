/* CPU time and time slices of threads. Needs only libc. */
#ifndef WEFT_NODE_THREAD_SCHEDULING_H
#define WEFT_NODE_THREAD_SCHEDULING_H

#include <stdint.h>

#include "common/util/clock.h"

#define SHORTEST_SLICE_NS 100000

/* The CPU time of the process's other threads. A running thread's may lag by up to a tick. */
int64_t other_threads_ns(void);

/* Since Linux 6.12 a waking thread preempts a running one immediately only if it asks for shorter
 * time slices. Older kernels ignore the request. 0 asks for the default. */
void request_slice(uint64_t slice_ns);

#endif
