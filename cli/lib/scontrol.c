#include "cli/lib/scontrol.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "node/proc/child.h"

char *scontrol_show_config(struct errmsg *err)
{
    return child_output((const char *[]){"scontrol", "show", "config", NULL}, err);
}

bool scontrol_find(const char *config, const char *key, char *value, size_t size)
{
    char start[64];
    snprintf(start, sizeof start, "\n%s ", key);
    const char *found = strstr(config, start);
    if (!found || !(found = strstr(found, "= ")))
        return false;
    snprintf(value, size, "%.*s", (int)strcspn(found + 2, "\n"), found + 2);
    return true;
}

int scontrol_config(const char *key, char *value, size_t size, struct errmsg *err)
{
    char *config = scontrol_show_config(err);
    if (!config)
        return -1;
    bool has_key = scontrol_find(config, key, value, size);
    free(config);
    return has_key ? 0 : error_set(err, "scontrol shows no %s", key);
}
