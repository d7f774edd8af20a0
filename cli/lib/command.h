/* A subcommand of weft. Each defines `const struct command command_NAME` in cli/cmd/NAME/, and is
 * listed in cli/cmd/dispatch.c. */
#ifndef WEFT_CLI_LIB_COMMAND_H
#define WEFT_CLI_LIB_COMMAND_H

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

#endif
