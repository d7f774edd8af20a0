#include "config.h"

#include "cli/cmd/dispatch.h"

#include <stdio.h>
#include <string.h>

#include "cli/lib/command.h"

extern const struct command command_plan, command_exec, command_report, command_compare,
    command_profiles, command_replay, command_model, command_slowdown, command_price, command_bill,
    command_variability, command_trial, command_site_table, command_jobs, command_status,
    command_metrics, command_doctor;

static const struct command *const commands[] = {
    &command_plan,       &command_exec,        &command_report,
    &command_compare,    &command_profiles,    &command_replay,
    &command_model,      &command_slowdown,    &command_price,
    &command_bill,       &command_variability, &command_trial,
    &command_site_table, &command_jobs,        &command_status,
    &command_metrics,    &command_doctor,      NULL};

int command_dispatch(int argc, char **argv)
{
    static const struct command_table table = {
        "weft", "COMMAND", "'weft COMMAND --help' lists a command's options; see also weft(1).",
        commands};
    if (argc < 2 || strcmp(argv[1], "--version") != 0)
        return command_table_run(&table, argc, argv);
    puts("weft " PACKAGE_VERSION);
    return STATUS_OK;
}
