#include "selector/settings.h"

#include <stdlib.h>
#include <string.h>

#include "common/io/file.h"
#include "selector/compat.h"

#define FILE_HEAD "weft-policy 1\n"
#define FILE_MAX_BYTES (1 << 20)

static char *file_path(void)
{
    return xstrdup_printf("%s/weft-policy", slurm_conf.state_save_location);
}

void settings_restore(struct settings *settings)
{
    char *path = file_path();
    size_t length;
    char *text = file_read(path, FILE_MAX_BYTES, &length, NULL);
    if (text && strncmp(text, FILE_HEAD, strlen(FILE_HEAD)) == 0) {
        const char *line = text + strlen(FILE_HEAD);
        settings->good = xstrdup_printf("%.*s", (int)strcspn(line, "\n"), line);
    }
    free(text);
    xfree(path);
}

void settings_follow(struct settings *settings, struct policy *policy)
{
    const char *parameters = slurm_conf.sched_params ? slurm_conf.sched_params : "";
    if (xstrcmp(parameters, settings->seen) == 0)
        return;
    xfree(settings->seen);
    settings->seen = xstrdup(parameters);

    struct errmsg err;
    if (policy_parse(parameters, policy, &err) == 0) {
        settings->unsaved |= xstrcmp(settings->good, parameters) != 0;
        xfree(settings->good);
        settings->good = xstrdup(parameters);
        return;
    }
    error("weft: cannot use SchedulerParameters: %s; %s", err.text,
          settings->good ? "the last good policy stays" : "the other keys apply");
    if (settings->good)
        policy_parse(settings->good, policy, NULL);
}

void settings_save(const char *good)
{
    char *path = file_path();
    char *text = xstrdup_printf(FILE_HEAD "%s\n", good);
    struct errmsg err;
    if (file_replace(path, text, strlen(text), &err) < 0)
        error("weft: %s", err.text);
    xfree(text);
    xfree(path);
}

void settings_clear(struct settings *settings)
{
    xfree(settings->seen);
    xfree(settings->good);
}
