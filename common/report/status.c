#include "common/report/status.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FORMAT 1
#define SAME_START_S 10

void report_status_format(const struct report_status *status, char *text)
{
    int length = snprintf(text, REPORT_STATUS_BYTES + 1,
                          "{\"format\":%d,\"complete\":%s,\"finished\":%d,\"run\":\"%016" PRIx64
                          "\",\"started\":%" PRId64 ",",
                          FORMAT, status->complete ? "true" : "false", status->finished,
                          status->run, status->started);
    memset(text + length, ' ', (size_t)(REPORT_STATUS_BYTES - length));
    text[REPORT_STATUS_BYTES] = '\0';
}

bool report_status_parse(const char *text, struct report_status *status)
{
    char complete[sizeof "false"];
    /* NOLINTNEXTLINE(cert-err34-c): the field widths rule out overflow */
    if (sscanf(text,
               "{\"format\":%*9d,\"complete\":%5[a-z],\"finished\":%9d,\"run\":\"%16" SCNx64
               "\",\"started\":%11" SCNd64,
               complete, &status->finished, &status->run, &status->started) != 4)
        return false;
    status->complete = strcmp(complete, "true") == 0;
    return true;
}

bool report_status_same_run(const struct report_status *a, const struct report_status *b)
{
    return a->run == b->run && llabs(a->started - b->started) <= SAME_START_S;
}
