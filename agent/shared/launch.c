#include "agent/shared/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/shared/settings.h"

#ifndef AGENT_DIR
#define AGENT_DIR "/usr/libexec/weft"
#endif

static int spawn(char *const argv[], int input, struct errmsg *err)
{
    pid_t pid;
    posix_spawn_file_actions_t actions;
    int cause = posix_spawn_file_actions_init(&actions);
    if (cause == 0) {
        cause = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
        if (cause == 0)
            cause = posix_spawn(&pid, argv[0], &actions, NULL, argv, (char *[]){NULL});
        posix_spawn_file_actions_destroy(&actions);
    }
    if (cause != 0)
        return error_set(err, "cannot run %s: %s", argv[0], strerror(cause));

    /* It detaches itself at once. */
    int status = 0;
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return status == 0 ? 0 : error_set(err, "%s did not start", argv[0]);
}

int agent_launch(const char *library_dir, const char *state_dir, char *const words[],
                 struct errmsg *err)
{
    /* Beside the libraries, in case the installation has been moved; else where it was put. */
    char program[PATH_MAX + 64];
    snprintf(program, sizeof program, "%s/../libexec/weft/weft-agent", library_dir);
    if (access(program, X_OK) < 0)
        snprintf(program, sizeof program, "%s/weft-agent", AGENT_DIR);
    char *argv[AGENT_MAX_SETTINGS + 3] = {program, (char *)state_dir};
    for (size_t i = 0; i < AGENT_MAX_SETTINGS && words[i]; i++)
        argv[i + 2] = words[i];

    int lifeline[2];
    if (pipe2(lifeline, O_CLOEXEC) < 0)
        return error_set(err, "cannot run %s: %s", program, strerror(errno));
    int status = spawn(argv, lifeline[0], err);
    close(lifeline[0]);
    if (status == 0)
        return lifeline[1];
    close(lifeline[1]);
    return -1;
}
