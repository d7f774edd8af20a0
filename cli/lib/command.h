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

/* The commands of weft, or the verbs of one command. */
struct command_table {
    const char *prefix;                    /* what is typed before the name, such as "weft model" */
    const char *operand;                   /* for the help text, such as "VERB" */
    const char *footer;                    /* ends the help text */
    const struct command *const *commands; /* ends with NULL */
};

/* Runs the entry that argv[1] names, or prints the help. Returns the exit status. */
int command_table_run(const struct command_table *table, int argc, char **argv);

#endif
