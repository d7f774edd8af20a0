#include "cli/lib/scontrol.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "node/proc/child.h"

bool scontrol_ping(void)
{
    /* scontrol may fail if a backup controller is down, whatever the primary does. */
    char answer[4096] = "";
    int fd = memfd_create("stdout", MFD_CLOEXEC);
    struct child_setup setup = {.fds = {CHILD_DEV_NULL, fd, CHILD_DEV_NULL}};
    child_run((const char *[]){"scontrol", "ping", NULL}, &setup, NULL);
    bool is_up = pread(fd, answer, sizeof answer - 1, 0) > 0 && strstr(answer, " is UP");
    close(fd);
    return is_up;
}

char *scontrol_show_config(struct errmsg *err)
{
    setenv("SLURM_TIME_FORMAT", "%s", 1);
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
