#include "selector/ctld/policy_file.h"

#include <stdlib.h>
#include <string.h>

#include "common/io/file.h"
#include "selector/compat/compat.h"

#define FILE_HEADER "weft-policy 1\n"
#define FILE_MAX_BYTES (1 << 20)

static char *file_path(void)
{
    return xstrdup_printf("%s/weft-policy", slurm_conf.state_save_location);
}

void policy_file_load(struct policy_file *file)
{
    char *path = file_path();
    size_t length;
    char *text = file_read(path, FILE_MAX_BYTES, &length, NULL);
    if (text && strncmp(text, FILE_HEADER, strlen(FILE_HEADER)) == 0) {
        const char *line = text + strlen(FILE_HEADER);
        file->good = xstrdup_printf("%.*s", (int)strcspn(line, "\n"), line);
    }
    free(text);
    xfree(path);
}

void policy_file_update(struct policy_file *file, struct policy *policy)
{
    const char *parameters = slurm_conf.sched_params ? slurm_conf.sched_params : "";
    if (xstrcmp(parameters, file->seen) == 0)
        return;
    xfree(file->seen);
    file->seen = xstrdup(parameters);

    struct errmsg err;
    if (policy_parse(parameters, policy, &err) == 0) {
        file->unsaved |= xstrcmp(file->good, parameters) != 0;
        xfree(file->good);
        file->good = xstrdup(parameters);
        return;
    }
    error("weft: invalid SchedulerParameters: %s; %s", err.text,
          file->good ? "the last good policy stays" : "the other keys apply");
    /* A mistake in another key must not defeat the off switch. */
    bool off = policy->off;
    if (file->good)
        policy_parse(file->good, policy, NULL);
    policy->off = off;
}

void policy_file_save(const char *good)
{
    char *path = file_path();
    char *text = xstrdup_printf(FILE_HEADER "%s\n", good);
    struct errmsg err;
    if (file_replace(path, text, strlen(text), &err) < 0)
        error("weft: %s", err.text);
    xfree(text);
    xfree(path);
}

void policy_file_clear(struct policy_file *file)
{
    xfree(file->seen);
    xfree(file->good);
}
