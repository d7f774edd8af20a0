#include "pmpi/measure/volume.h"

#include "model/slack/transfer.h"
#include "pmpi/measure/payload.h"
#include "pmpi/measure/sites.h"

#define SAMPLED_CALLS 32
/* No machine moves this much within a brief call. */
#define LARGE_COLLECTIVE_BYTES (1 << 20)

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
    } else if (sampled) {
        add(&volume->small_calls, 1);
        add(&volume->small_bytes, bytes);
    }
    if (sampled && add(&volume->sampled_calls, 1) == SAMPLED_CALLS)
        __atomic_store_n(&site->quick_caller, site->caller, __ATOMIC_RELAXED);
}

double volume_total_bytes(void)
{
    double bytes = 0;
    for (const struct site *site = site_table; site < site_table + site_count(); site++) {
        const struct site_volume *volume = &site->volume;
        bytes += (double)volume->large_bytes;
        if (volume->small_calls > 0)
            bytes += (double)(site->count - volume->large_calls) * (double)volume->small_bytes /
                     (double)volume->small_calls;
    }
    return bytes;
}
