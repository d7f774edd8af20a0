#include "common/report/names.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool report_name_with_run(const char *name, uint64_t run, char result[PATH_MAX])
{
    const char *end = strrchr(name, '.');
    if (!end || strcmp(end, REPORT_EXTENSION) != 0)
        end = name + strlen(name);
    return snprintf(result, PATH_MAX, "%.*s-%08" PRIx32 "%s", (int)(end - name), name,
                    (uint32_t)run, end) < PATH_MAX;
}

bool report_links_directory(char path[PATH_MAX])
{
    const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    if (state && *state == '/')
        return snprintf(path, PATH_MAX, "%s/weft/reports", state) < PATH_MAX;
    return home && *home == '/' &&
           snprintf(path, PATH_MAX, "%s/.local/state/weft/reports", home) < PATH_MAX;
}
