/* How many bytes a call moves, read from its arguments. Only for a call that has succeeded: the
 * arguments of any other may be wrong. */
#ifndef WEFT_PMPI_MEASURE_PAYLOAD_H
#define WEFT_PMPI_MEASURE_PAYLOAD_H

#include <stdint.h>

#include "pmpi/core/abi.h"
#include "pmpi/core/slot_hash.h"

#define TYPE_SLOT_BITS 8
#define TYPE_SIZE_BITS 8

/* A cache of datatypes. Each word is a handle shifted left, plus the type's size. The size is 0
 * unless the type is predefined, since any other handle may be freed and reused. */
extern word known_types[1 << TYPE_SLOT_BITS] __attribute__((visibility("hidden")));

static inline word *known_type_slot(handle type)
{
    return &known_types[hash_slot(type, TYPE_SLOT_BITS)];
}

/* The bytes in `count` of `type`, in a few instructions; or UINT32_MAX if the size is not cached.
 */
static inline uint64_t payload_bytes_quickly(uint32_t count, handle type)
{
    word size = __atomic_load_n(known_type_slot(type), __ATOMIC_RELAXED) ^ (type & mpi.handle_mask)
                                                                               << TYPE_SIZE_BITS;
    return size - 1 < (1 << TYPE_SIZE_BITS) - 1 ? count * size : UINT32_MAX;
}

/* The same in fewer, at a call site that nearly always passes one type. `*last_type` starts at 0,
 * and holds that type's size above the lower half of its handle. */
static inline uint64_t payload_bytes_at(uint64_t *last_type, uint32_t count, handle type)
{
    uint64_t last = __atomic_load_n(last_type, __ATOMIC_RELAXED);
    if (__builtin_expect((uint32_t)last == (uint32_t)type, 1))
        return count * (last >> 32);
    uint64_t size = payload_bytes_quickly(1, type);
    if (size == UINT32_MAX)
        return size;
    __atomic_store_n(last_type, size << 32 | (uint32_t)type, __ATOMIC_RELAXED);
    return count * size;
}

/* What this rank sends or receives. For a non-blocking receive that is the size of the buffer, and
 * for a collective on an intercommunicator 0. A datatype that has been freed since the call began,
 * at `start_ticks`, counts as one byte. */
uint64_t payload_bytes(const struct call *call, const word *args, uint64_t start_ticks);

/* Records the payload of a new persistent request, for when it is started. */
void payload_persist(const struct call *call, const word *args, uint64_t start_ticks);

/* Under `world.thread_multiple`, call this before MPI frees a datatype. */
void payload_forget_type(handle type);

#endif
