/* A thread's dealings with the kernel's scheduler. Needs only libc. */
#ifndef WEFT_NODE_PROC_SCHEDULING_H
#define WEFT_NODE_PROC_SCHEDULING_H

#include <stdint.h>

#include "common/util/clock.h"

#define SHORTEST_SLICE_NS 100000

/* The CPU time of the process's other threads. That of a running one is up to a tick behind. */
int64_t other_threads_ns(void);

/* Since Linux 6.12 a waking thread displaces a running one at once only if it asks for shorter
 * time slices. Older kernels ignore the request. 0 asks for the default. */
void request_slice(uint64_t slice_ns);

#endif
