#include "spank/core/vouch.h"

#include <limits.h>
#include <string.h>

#include "common/job/vouch_token.h"

/* Searches as slurmstepd will. If the two ever differ, the token matches no process. */
static bool format_token(const char *name, int tasks, char token[VOUCH_TOKEN_BYTES])
{
    if (strchr(name, '/'))
        return vouch_token_format(name, tasks, token);
    for (const char *rest = step_getenv("PATH"); rest && *rest;) {
        char path[PATH_MAX];
        int length = (int)strcspn(rest, ":");
        snprintf(path, sizeof path, "%.*s/%s", length, rest, name);
        if (access(path, X_OK) == 0 && vouch_token_format(path, tasks, token))
            return true;
        rest += length + (rest[length] == ':');
    }
    return false;
}

void vouch_for_task(const struct step *step)
{
    int argc = 0;
    char **argv = NULL;
    uint32_t tasks = 0;
    char token[VOUCH_TOKEN_BYTES];
    spank_get_item(step->spank, S_JOB_ARGV, &argc, &argv);
    spank_get_item(step->spank, S_JOB_TOTAL_TASK_COUNT, &tasks);
    /* Under --multi-prog, the first argument is the text of the configuration, and not a file. */
    if (argc > 0 && argv && !step_getenv("SLURM_HET_SIZE") &&
        format_token(argv[0], (int)tasks, token))
        step_setenv(VOUCH_VARIABLE, token);
}
