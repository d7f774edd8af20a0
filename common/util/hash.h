/* Non-cryptographic hashes. */
#ifndef WEFT_COMMON_UTIL_HASH_H
#define WEFT_COMMON_UTIL_HASH_H

#include <stdint.h>

/* Stored profile ids are built from hash_mix(), so it may never change. */

/* The output function of SplitMix64: adjacent numbers give unrelated results. */
static inline uint64_t hash_mix(uint64_t number)
{
    number = (number ^ (number >> 30)) * 0xBF58476D1CE4E5B9;
    number = (number ^ (number >> 27)) * 0x94D049BB133111EB;
    return number ^ (number >> 31);
}

/* FNV-1a. */
static inline uint64_t hash_string(const char *text)
{
    uint64_t hash = 0xCBF29CE484222325;
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001B3;
    return hash;
}

#endif
