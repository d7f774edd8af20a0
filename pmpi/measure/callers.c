#include "pmpi/measure/callers.h"

#include <errno.h>
#include <execinfo.h>
#include <sys/auxv.h>

#include "common/util/array.h"
#include "pmpi/core/symbols.h"
#include "pmpi/core/thread.h"

#define SHORTEST_INTERVAL_S 0.01
/* The interval grows with the site's time, so a run of days takes only a thousand samples. */
#define INTERVAL_DIVISOR 64
#define DEEPEST_FRAME 64

static struct {
    uint64_t sampled_ticks;
    struct site_caller callers[SITE_CALLERS];
} samples[SITE_LIMIT];

static bool is_in_program(word address)
{
    static struct loaded_object program;
    if (!program.end)
        program = loaded_object_at(getauxval(AT_ENTRY));
    return address > program.start && address <= program.end;
}

/* 0 if the stack has none. */
static word find_caller(void)
{
    void *trace[DEEPEST_FRAME];
    int saved_errno = errno, depth = backtrace(trace, ARRAY_LENGTH(trace));
    errno = saved_errno;
    for (int i = 0; i < depth; i++)
        if (is_in_program((word)trace[i]))
            return (word)trace[i];
    return 0;
}

/* A new caller replaces the least, so those that take most of the time stay. */
static void add_sample(struct site_caller callers[SITE_CALLERS], word address, uint64_t ticks)
{
    struct site_caller *entry = callers;
    for (int i = 0; i < SITE_CALLERS && entry->address != address; i++)
        if (callers[i].address == address || callers[i].ticks < entry->ticks)
            entry = &callers[i];
    *entry = (struct site_caller){address, ticks + (entry->address == address ? entry->ticks : 0)};
}

void callers_sample(struct site *site)
{
    if (!self.is_main)
        return;
    if (!world.report_path || !site->caller || is_in_program(site->caller)) {
        site->next_sample_ticks = UINT64_MAX;
        return;
    }
    size_t index = (size_t)(site - site_table);
    word address = site->next_sample_ticks > 0 ? find_caller() : 0;
    if (address) {
        add_sample(samples[index].callers, address, site->ticks - samples[index].sampled_ticks);
        samples[index].sampled_ticks = site->ticks;
    }
    site->next_sample_ticks =
        site->ticks + MAX(clock_ticks_in(SHORTEST_INTERVAL_S), site->ticks / INTERVAL_DIVISOR);
}

const struct site_caller *callers_of(const struct site *site)
{
    return samples[site - site_table].callers;
}
