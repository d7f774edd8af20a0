/* A subcommand of weft. Each defines `const struct command command_NAME` in cli/NAME.c, and adds
 * NAME to COMMANDS in its makefile fragment. */
#ifndef WEFT_CLI_COMMAND_H
#define WEFT_CLI_COMMAND_H

enum exit_status {
    STATUS_OK = 0,
    STATUS_FAILED = 1,
    STATUS_USAGE = 2
};

struct command {
    const char *name;
    const char *summary; /* one line, for `weft --help` */
    /* argv[0] is the subcommand's name. Returns the exit status. */
    int (*run)(int argc, char **argv);
};

/* Finds the subcommand that argv[1] names, and runs it. Returns the exit status. */
int command_dispatch(int argc, char **argv);

#endif
