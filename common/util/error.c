#include "common/util/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

void error_format(struct errmsg *err, const char *format, ...)
{
    if (!err)
        return;
    int saved_errno = errno;
    struct errmsg fresh; /* the arguments may point into *err */
    va_list args;
    va_start(args, format);
    vsnprintf(fresh.text, sizeof fresh.text, format, args);
    va_end(args);
    *err = fresh;
    errno = saved_errno;
}

void error_prepend(struct errmsg *err, const char *format, ...)
{
    if (!err)
        return;
    int saved_errno = errno;
    struct errmsg context;
    va_list args;
    va_start(args, format);
    vsnprintf(context.text, sizeof context.text, format, args);
    va_end(args);
    error_format(err, "%s: %s", context.text, err->text);
    errno = saved_errno;
}
