/* Error text that travels up to whoever can show it.
 *
 * A function that can fail takes a `struct errmsg *` last, returns -1 or NULL, and leaves there a
 * sentence that names the action, the object and the cause. It prints nothing. The text has no
 * "weft:" in front and no newline behind. The pointer may be NULL.
 */
#ifndef WEFT_COMMON_UTIL_ERROR_H
#define WEFT_COMMON_UTIL_ERROR_H

struct errmsg {
    char text[512];
};

/* Replaces the text, and leaves errno alone. */
void error_format(struct errmsg *err, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Puts context and ": " in front of the text that is there, and leaves errno alone. */
void error_prepend(struct errmsg *err, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The same as expressions worth -1, for `return error_set(err, ...)`. They are macros so that
 * the compiler and the analyser see the value. */
#define error_set(...) (error_format(__VA_ARGS__), error_failure())
#define error_wrap(...) (error_prepend(__VA_ARGS__), error_failure())

static inline int error_failure(void)
{
    return -1;
}

#endif
