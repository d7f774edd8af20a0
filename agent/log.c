#include "agent/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define LOG_MAX_BYTES (1 << 20)

void agent_log(const char *format, ...)
{
    static char last[1024];
    char line[sizeof last];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    if (strcmp(line, last) == 0)
        return;
    memcpy(last, line, sizeof last);
    if (lseek(STDERR_FILENO, 0, SEEK_END) > LOG_MAX_BYTES && ftruncate(STDERR_FILENO, 0) < 0)
        return;
    char stamp[32];
    struct tm local;
    strftime(stamp, sizeof stamp, "%FT%T", localtime_r(&(time_t){time(NULL)}, &local));
    fprintf(stderr, "[%s] %s\n", stamp, line);
}
