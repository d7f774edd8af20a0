/* Names from jobs and files can hold any bytes, and what Weft writes must be UTF-8. */
#ifndef WEFT_COMMON_UTIL_UTF8_H
#define WEFT_COMMON_UTIL_UTF8_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whether this is a continuation byte, before which text must not be cut. */
static inline bool utf8_continues(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* The length of the well-formed UTF-8 character at `start`, or 0. */
static inline size_t utf8_length(const char *start)
{
    const unsigned char *text = (const unsigned char *)start;
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (text[0] < 0x80)
        return 1;
    if (text[0] < 0xc0 || text[0] >= 0xf8)
        return 0;
    size_t length = text[0] < 0xe0 ? 2 : text[0] < 0xf0 ? 3 : 4;
    uint32_t code = text[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if (!utf8_continues(start[i]))
            return 0;
        code = code << 6 | (text[i] & 0x3f);
    }
    bool surrogate = code >= 0xd800 && code < 0xe000;
    return code < least[length] || code > 0x10ffff || surrogate ? 0 : length;
}

#endif
