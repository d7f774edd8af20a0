#include "config.h"

#include <stdio.h>
#include <string.h>

#include "cli/command.h"
#include "cli/output.h"
#include "registry.h"

#define DECLARE(name) extern const struct command command_##name;
EACH_COMMAND(DECLARE)

#define ADDRESS(name) &command_##name,
static const struct command *const commands[] = {EACH_COMMAND(ADDRESS) NULL};

static void print_usage(FILE *out)
{
    fputs("Usage: weft COMMAND [OPTION...]\n\n", out);
    for (const struct command *const *command = commands; *command; command++)
        fprintf(out, "  %-12s %s\n", (*command)->name, (*command)->summary);
    fputs("\n'weft COMMAND --help' lists a command's options; see also weft(1).\n", out);
}

int command_dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_usage(stderr);
        return STATUS_USAGE;
    }
    const char *name = argv[1];
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        print_usage(stdout);
        return STATUS_OK;
    }
    if (strcmp(name, "--version") == 0) {
        puts("weft " PACKAGE_VERSION);
        return STATUS_OK;
    }
    for (const struct command *const *command = commands; *command; command++)
        if (strcmp(name, (*command)->name) == 0)
            return (*command)->run(argc - 1, argv + 1);
    output_note("'%s' is not a command; see 'weft --help'", name);
    return STATUS_USAGE;
}
