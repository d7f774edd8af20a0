/* Error messages that are returned to the caller, and printed only at the top level.
 *
 * A function that can fail takes a `struct errmsg *` last, which may be NULL. On failure it
 * returns -1 or NULL and stores a message that names the action, the object and the cause. The
 * message has no "weft:" prefix and no newline.
 */
#ifndef WEFT_COMMON_UTIL_ERROR_H
#define WEFT_COMMON_UTIL_ERROR_H

struct errmsg {
    char text[512];
};

/* Sets the message. Preserves errno. */
void error_format(struct errmsg *err, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Prefixes the message with context and ": ". Preserves errno. */
void error_prepend(struct errmsg *err, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The same, but evaluating to -1, for `return error_set(err, ...)`. They are macros so that the
 * compiler and the static analyser see the value. */
#define error_set(...) (error_format(__VA_ARGS__), error_failure())
#define error_wrap(...) (error_prepend(__VA_ARGS__), error_failure())

static inline int error_failure(void)
{
    return -1;
}

#endif
