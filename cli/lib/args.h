/* A subcommand's options, from one table that also gives its --help. */
#ifndef WEFT_CLI_LIB_ARGS_H
#define WEFT_CLI_LIB_ARGS_H

#include <stdbool.h>

/* Exactly one of flag, text, whole, number and choice says where the value goes. */
struct arg {
    const char *name;       /* without the dashes; NULL ends the table */
    const char *value_name; /* for the help text; NULL for a flag */
    const char *help;
    bool required;
    const char *bare; /* if set, the value is optional, and this is its default */

    bool *flag;
    const char **text;
    long *whole;
    double *number;
    int *choice;

    double min, max;            /* for whole and number */
    const char *const *choices; /* for choice; ends with NULL */
};

#define JSON_ARG(pointer)                                                                          \
    {                                                                                              \
        "json", NULL, "print JSON", .flag = (pointer)                                              \
    }

struct usage {
    const char *command;  /* as typed after "weft" */
    const char *operands; /* for the help text, such as "FILE"; NULL if there are none */
    const char *about;
    const struct arg *args;
    int min_operands;
    int max_operands;  /* -1 for any number */
    bool runs_command; /* options end at the first operand */
};

/* Reads the options, and returns the index in argv of the first operand. Exits after printing
 * the help (status 0) or a usage error (status 2). */
int args_parse(const struct usage *usage, int argc, char **argv);

#endif
