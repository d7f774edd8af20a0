#include "node/thread/scheduling.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

int64_t other_threads_ns(void)
{
    int64_t own_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    return clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) - own_ns;
}

void request_slice(uint64_t slice_ns)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } attributes;

    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) == 0 &&
        attributes.policy == SCHED_OTHER) {
        attributes.runtime_ns = slice_ns;
        syscall(SYS_sched_setattr, 0, &attributes, 0);
    }
}
