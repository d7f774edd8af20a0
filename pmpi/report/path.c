#include "pmpi/report/path.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "pmpi/core/comm.h"
#include "pmpi/core/notes.h"
#include "pmpi/core/settings.h"

#define EXTENSION ".json"

static char path[PATH_MAX];

static int stem_length(const char *name)
{
    const char *dot = strrchr(name, '.');
    return (int)(dot && strcmp(dot, EXTENSION) == 0 ? (size_t)(dot - name) : strlen(name));
}

/* The path is made absolute at once, since the application may change its directory. */
static void compose(const char *name)
{
    char directory[PATH_MAX] = "", run[16] = "";
    bool named = name != NULL;
    if (!named)
        name = "weft" EXTENSION;
    /* A spawned world inherits its parent's setting, and must not overwrite its file. */
    if (!named || (world.spawned && strncmp(name, "/dev/", strlen("/dev/")) != 0))
        snprintf(run, sizeof run, "-%08" PRIx32, (uint32_t)world.id);
    if (*name != '/' && !getcwd(directory, sizeof directory))
        strcpy(directory, ".");
    int stem = stem_length(name);
    int length = snprintf(path, sizeof path, "%s%s%.*s%s%s", directory, *directory ? "/" : "", stem,
                          name, run, name + stem);
    if (length >= (int)sizeof path) {
        notes_warn("report disabled: the path in WEFT_REPORT, '%.64s...', is too long", name);
        *path = '\0';
    }
}

void report_path_choose(void)
{
    const char *name = config.report_path;
    if (!name || strcmp(name, "off") != 0)
        compose(name);
    world_broadcast(path, sizeof path);
    world.report_path = *path ? path : NULL;
}

bool report_path_is_standard(void)
{
    return strncmp(path, "/dev/std", strlen("/dev/std")) == 0;
}

void report_path_warn(void)
{
    notes_warn("cannot write the report %.400s: %s; set WEFT_REPORT to another path", path,
               strerror(errno));
}
