/* Quick hashes, for tables and for names that ranks must derive alike. */
#ifndef WEFT_PMPI_HASH_H
#define WEFT_PMPI_HASH_H

#include <stdint.h>

/* A slot in a table of 2^bits, by Fibonacci hashing of the low half. */
static inline uint32_t hash_slot(uintptr_t key, int bits)
{
    return (uint32_t)key * UINT32_C(0x9e3779b1) >> (32 - bits);
}

static inline uint64_t hash_number(uint64_t hash, uint64_t number)
{
    hash = (hash + number + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

/* NULL counts as empty. */
static inline uint64_t hash_text(uint64_t hash, const char *text)
{
    while (text && *text)
        hash = hash_number(hash, (unsigned char)*text++);
    return hash_number(hash, 0);
}

#endif
