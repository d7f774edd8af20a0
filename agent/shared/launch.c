#include "agent/shared/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "node/config/node_config.h"
#include "node/proc/child.h"

#ifndef AGENT_DIR
#define AGENT_DIR "/usr/libexec/weft"
#endif

int agent_launch(const char *library_dir, const char *state_dir, char *const words[],
                 struct errmsg *err)
{
    /* Look beside the libraries first, in case the installation has been moved. */
    char program[PATH_MAX + 64];
    snprintf(program, sizeof program, "%s/../libexec/weft/weft-agent", library_dir);
    if (access(program, X_OK) < 0)
        snprintf(program, sizeof program, "%s/weft-agent", AGENT_DIR);
    const char *argv[NODE_CONFIG_MAX_WORDS + 3] = {program, state_dir};
    for (size_t i = 0; i < NODE_CONFIG_MAX_WORDS && words[i]; i++)
        argv[i + 2] = words[i];

    int lifeline[2];
    if (pipe2(lifeline, O_CLOEXEC) < 0)
        return error_set(err, "cannot run %s: %s", program, strerror(errno));
    struct child_setup setup = {.fds = {lifeline[0], STDOUT_FILENO, STDERR_FILENO},
                                .environment = (char *[]){NULL}};
    int status = child_run(argv, &setup, err); /* the agent detaches itself at once */
    close(lifeline[0]);
    if (status == 0)
        return lifeline[1];
    close(lifeline[1]);
    return -1;
}
