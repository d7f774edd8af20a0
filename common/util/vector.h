/* A growable array. Zero-initialise it, and release it with free(items). */
#ifndef WEFT_COMMON_UTIL_VECTOR_H
#define WEFT_COMMON_UTIL_VECTOR_H

#include <stdbool.h>
#include <stdlib.h>

#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count, capacity;                                                                    \
    }

/* Appends the value. Evaluates to false, with the array unchanged, if memory runs out. */
#define vector_push(vector, value)                                                                 \
    (((vector)->items = vector_grow((vector)->items, (vector)->count, &(vector)->capacity,         \
                                    sizeof(__typeof__(*(vector)->items)[1]))),                     \
     (vector)->count < (vector)->capacity && ((vector)->items[(vector)->count++] = (value), true))

static inline void *vector_grow(void *items, size_t count, size_t *capacity, size_t item_bytes)
{
    if (count < *capacity)
        return items;
    void *larger = reallocarray(items, 2 * count + 16, item_bytes);
    if (!larger)
        return items;
    *capacity = 2 * count + 16;
    return larger;
}

#endif
