/* Exits with 0 if this process may sample a whole CPU with perf events, and else with 77. It uses
 * none of Weft's code, so a test can tell a machine that forbids sampling from a fault in Weft. */
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void)
{
    struct perf_event_attr attr = {.size = sizeof attr,
                                   .type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_CPU_CLOCK,
                                   .sample_period = 1000000};
    return syscall(SYS_perf_event_open, &attr, -1, 0, -1, 0) < 0 ? 77 : 0;
}
