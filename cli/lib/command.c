#include "cli/lib/command.h"

#include <string.h>

#include "cli/lib/output.h"

static int print_help(const struct command_table *table, enum exit_status status)
{
    FILE *out = status == STATUS_OK ? stdout : stderr;
    fprintf(out, "Usage: %s %s [OPTION...]\n\n", table->prefix, table->operand);
    for (const struct command *const *command = table->commands; *command; command++)
        fprintf(out, "  %-12s %s\n", (*command)->name, (*command)->summary);
    fprintf(out, "\n%s\n", table->footer);
    return status;
}

int command_table_run(const struct command_table *table, int argc, char **argv)
{
    if (argc < 2)
        return print_help(table, STATUS_USAGE);
    const char *name = argv[1];
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0)
        return print_help(table, STATUS_OK);
    for (const struct command *const *command = table->commands; *command; command++)
        if (strcmp(name, (*command)->name) == 0)
            return (*command)->run(argc - 1, argv + 1);
    output_note("'%s' is not a command; see '%s --help'", name, table->prefix);
    return STATUS_USAGE;
}
