#include "cli/lib/scontrol.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "node/proc/child.h"

int scontrol_config(const char *key, char *value, size_t size, struct errmsg *err)
{
    char *config = child_output((const char *[]){"scontrol", "show", "config", NULL}, err);
    if (!config)
        return -1;
    char start[64];
    snprintf(start, sizeof start, "\n%s ", key);
    const char *found = strstr(config, start);
    bool has_key = found && (found = strstr(found, "= "));
    if (has_key)
        snprintf(value, size, "%.*s", (int)strcspn(found + 2, "\n"), found + 2);
    free(config);
    return has_key ? 0 : error_set(err, "scontrol shows no %s", key);
}
