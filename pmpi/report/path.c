#include "pmpi/report/path.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/report/names.h"
#include "common/util/array.h"
#include "pmpi/core/comm.h"
#include "pmpi/core/environment.h"
#include "pmpi/core/notes.h"
#include "pmpi/core/settings.h"

#define WIDEST_NUMBER 10

static char path[PATH_MAX];

/* The value of a pattern of sbatch(1), or NULL. */
static const char *pattern_value(char letter, char buffer[32])
{
    const char *job = getenv("SLURM_JOB_ID"), *step = slurm_step_id();
    const char *array = getenv("SLURM_ARRAY_JOB_ID"), *task = getenv("SLURM_ARRAY_TASK_ID");
    switch (job ? letter : '\0') {
    case 'j':
        return job;
    case 'J':
        snprintf(buffer, 32, "%s%s%s", job, step ? "." : "", step ? step : "");
        return buffer;
    case 's':
        return step ? step : REPORT_SCRIPT_STEP;
    case 'A':
        return array ? array : job;
    case 'a':
        return task ? task : "4294967294";
    case 'x':
        return getenv("SLURM_JOB_NAME");
    case 'u':
        return getenv("SLURM_JOB_USER");
    case '%':
        return "%";
    default:
        return NULL;
    }
}

/* A pattern without a value stays as it is. A value never names a directory. */
static void expand(const char *name, FILE *out)
{
    for (; *name; name++) {
        char buffer[32], *letter = NULL;
        long width = *name == '%' ? strtol(name + 1, &letter, 10) : 0;
        const char *value = letter ? pattern_value(*letter, buffer) : NULL;
        if (!value) {
            fputc(*name, out);
            continue;
        }
        long digits = (long)strspn(value, "0123456789");
        for (width = MIN(width, WIDEST_NUMBER); digits > 0 && width > digits; width--)
            fputc('0', out);
        for (; *value; value++)
            fputc(*value == '/' ? '_' : *value, out);
        name = letter;
    }
}

/* The path is made absolute at once, since the application may change its directory. */
static void compose(const char *name)
{
    char directory[PATH_MAX], *whole = NULL;
    size_t length = 0;
    /* A spawned world inherits its parent's setting, and must not overwrite its file. */
    bool adds_run = !name || (world.spawned && strncmp(name, "/dev/", strlen("/dev/")) != 0);
    if (!name)
        name = getenv("SLURM_JOB_ID") ? "weft-%j" REPORT_EXTENSION : "weft" REPORT_EXTENSION;
    FILE *out = open_memstream(&whole, &length);
    if (!out)
        return;
    if (*name != '/')
        fprintf(out, "%s/", getcwd(directory, sizeof directory) ? directory : ".");
    expand(name, out);
    if (fclose(out) != 0 || (adds_run ? !report_name_with_run(whole, world.id, path)
                                      : snprintf(path, sizeof path, "%s", whole) >= PATH_MAX)) {
        notes_warn("report disabled: the path in WEFT_REPORT, '%.64s...', is too long", name);
        *path = '\0';
    }
    free(whole);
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
