#include "pmpi/measure/volume.h"

#include "model/slack/transfer.h"
#include "pmpi/measure/payload.h"
#include "pmpi/measure/sites.h"

#define SAMPLED_CALLS 32
/* No machine moves this much within a brief call. */
#define LARGE_COLLECTIVE_BYTES (1 << 20)

static uint64_t large_calls[SIZE_CLASSES];

static int size_class(uint64_t bytes)
{
    int class = 0;
    while ((bytes >>= SIZE_CLASS_BITS) > 0 && class < SIZE_CLASSES - 1)
        class ++;
    return class;
}

static uint64_t add(uint64_t *sum, uint64_t more)
{
    return __atomic_add_fetch(sum, more, __ATOMIC_RELAXED);
}

void volume_record(const struct timing *timing, const word *args)
{
    struct site *site = timing->site;
    struct site_volume *volume = &site->volume;
    const struct call *call = site->call;
    /* A persistent request counts each time that it is started. */
    if (call->shape == SHAPE_NONE || call->kind == KIND_PERSIST)
        return;

    bool collective = call->kind == KIND_BARRIER || call->kind == KIND_COLLECTIVE;
    bool sampled = __atomic_load_n(&volume->sampled_calls, __ATOMIC_RELAXED) < SAMPLED_CALLS;
    uint64_t bytes = timing->bytes;
    if (sampled && collective && bytes == 0)
        bytes = payload_bytes(call, args, timing->start_ticks);
    if (bytes >= (collective ? LARGE_COLLECTIVE_BYTES : TRANSFER_MIN_BYTES)) {
        add(&volume->large_calls, 1);
        add(&volume->large_bytes, bytes);
        add(&large_calls[size_class(bytes)], 1);
    } else if (sampled) {
        add(&volume->small_calls, 1);
        add(&volume->small_bytes, bytes);
    }
    if (sampled && add(&volume->sampled_calls, 1) == SAMPLED_CALLS)
        __atomic_store_n(&site->quick_caller, site->caller, __ATOMIC_RELAXED);
}

static uint64_t small_calls(const struct site *site)
{
    uint64_t large = site->volume.large_calls, all = site->count;
    return site->volume.small_calls > 0 && all > large ? all - large : 0;
}

static double small_mean_bytes(const struct site_volume *volume)
{
    return volume->small_calls > 0 ? (double)volume->small_bytes / (double)volume->small_calls : 0;
}

double volume_of_site(const struct site *site)
{
    return (double)site->volume.large_bytes +
           (double)small_calls(site) * small_mean_bytes(&site->volume);
}

double volume_total_bytes(void)
{
    double bytes = 0;
    for (const struct site *site = site_table; site < site_table + site_count(); site++)
        bytes += volume_of_site(site);
    return bytes;
}

void volume_count_sizes(uint64_t calls[SIZE_CLASSES])
{
    for (int class = 0; class < SIZE_CLASSES; class ++)
        calls[class] = large_calls[class];
    for (const struct site *site = site_table; site < site_table + site_count(); site++)
        calls[size_class((uint64_t)small_mean_bytes(&site->volume))] += small_calls(site);
}
