#include "config.h"

#include <stdio.h>
#include <string.h>

#include "cli/cmd/dispatch.h"
#include "cli/lib/command.h"
#include "cli/lib/output.h"

extern const struct command command_plan;
extern const struct command command_exec;
extern const struct command command_report;
extern const struct command command_compare;
extern const struct command command_profiles;
extern const struct command command_replay;
extern const struct command command_model;
extern const struct command command_slowdown;
extern const struct command command_price;
extern const struct command command_bill;
extern const struct command command_variability;
extern const struct command command_trial;
extern const struct command command_doctor;

static const struct command *const commands[] = {
    &command_plan,        &command_exec,
    &command_report,      &command_compare,
    &command_profiles,    &command_replay,
    &command_model,       &command_slowdown,
    &command_price,       &command_bill,
    &command_variability, &command_trial,
    &command_doctor,      NULL,
};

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
