/* Runs another program, without a shell. `argv` ends with NULL. */
#ifndef WEFT_NODE_PROC_CHILD_H
#define WEFT_NODE_PROC_CHILD_H

#include <signal.h>
#include <stdbool.h>

#include "common/util/error.h"

#define CHILD_DEV_NULL (-1)
#define CHILD_MAX_OUTPUT_BYTES ((size_t)16 << 20)

struct child_setup {
    int fds[3]; /* its standard input, output and error; each may be CHILD_DEV_NULL */
    /* NULL to inherit the caller's, and search PATH for argv[0]. Otherwise argv[0] is a path. */
    char *const *environment;
    const sigset_t *signal_mask; /* NULL to inherit the caller's */
    /* It gets a process group of its own, and SIGTERM when the calling thread ends. */
    bool background;
};

/* Returns the process id, which the caller must wait for; or -1 if the program cannot be run. */
pid_t child_start(const char *const argv[], const struct child_setup *setup, struct errmsg *err);

/* Fails if the child, which messages call `name`, exits with a status other than 0 or is killed.
 * A status that is lost, as when SIGCHLD is ignored, counts as success. */
int child_wait(pid_t pid, const char *name, struct errmsg *err);

/* Starts the program and waits for it. */
int child_run(const char *const argv[], const struct child_setup *setup, struct errmsg *err);

/* Runs the program, and returns its standard output, which the caller frees. Returns NULL if it
 * fails or prints too much; the error then ends with the first line of its standard error. */
char *child_output(const char *const argv[], struct errmsg *err);

#endif
