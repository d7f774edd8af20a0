#include "model/submit/tres.h"

#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/util/array.h"

long tres_gpu_count(const char *list)
{
    long count = 0;
    for (const char *at = list; at && (at = strstr(at, "gpu")); at += strcspn(at, ",")) {
        const char *end = at + strcspn(at, ","), *number = end;
        while (isdigit((unsigned char)number[-1]))
            number--;
        if (strchr(":=,", at[strlen("gpu")]) && (at == list || strchr(":/,", at[-1])))
            count += strchr(":=", number[-1]) ? MIN(strtol(number, NULL, 10), UINT16_MAX) : 1;
    }
    return count;
}

long tres_option_gpu_count(const char *list)
{
    long count = 0;
    for (const char *at = list; at && *at; at += *at != '\0') {
        size_t length = strcspn(at, ":,");
        if (at[length] != ':')
            count += MIN(MAX(strtol(at, NULL, 10), 0), UINT16_MAX);
        at += length;
    }
    return count;
}

bool tres_divide_gpus(const char *total, long nodes, char share[TRES_SHARE_BYTES])
{
    int length = (int)strlen(total);
    while (length > 0 && isdigit((unsigned char)total[length - 1]))
        length--;
    return !strchr(total, ',') && snprintf(share, TRES_SHARE_BYTES, "%.*s%ld", length, total,
                                           tres_gpu_count(total) / nodes) < TRES_SHARE_BYTES;
}
