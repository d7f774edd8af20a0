/* The hash for tables on the hot path. It takes two instructions; use common/util/hash.h elsewhere.
 */
#ifndef WEFT_PMPI_CORE_SLOT_HASH_H
#define WEFT_PMPI_CORE_SLOT_HASH_H

#include <stdint.h>

/* A slot in a table of 2^bits, by Fibonacci hashing of the low half. */
static inline uint32_t hash_slot(uintptr_t key, int bits)
{
    return (uint32_t)key * UINT32_C(0x9e3779b1) >> (32 - bits);
}

#endif
