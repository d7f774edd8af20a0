/* weft_progress(). */
#include "common/util/array.h"
#include "pmpi/api/deadline.h"
#include "pmpi/api/public.h"
#include "pmpi/core/rank_state.h"

void weft_progress(int64_t done, int64_t total)
{
    struct heartbeat_slot *slot = rank_state.heartbeat;
    uint64_t beats = __atomic_load_n(&slot->beats, __ATOMIC_RELAXED);

    __atomic_store_n(&slot->beats, beats + 1, __ATOMIC_RELAXED);
    __atomic_store_n(&slot->done, (uint64_t)MAX(done, 0), __ATOMIC_RELAXED);
    __atomic_store_n(&slot->total, (uint64_t)MAX(total, 0), __ATOMIC_RELAXED);
    deadline_note_progress(done, total);
}
