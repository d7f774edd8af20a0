/* weft status and weft metrics: lanes, pairs, the queue and Weft's health, now. */
#include "cli/cmd/status/snapshot.h"
#include "cli/lib/args.h"
#include "cli/lib/command.h"
#include "cli/lib/output.h"
#include "common/io/file.h"

static struct snapshot snapshot; /* too large for the stack */

static int run_status(int argc, char **argv)
{
    struct page_options output = {0};
    const struct arg args[] = {JSON_ARG(&output.json), {0}};
    const struct usage usage = {
        .command = "status",
        .about = "Shows lanes, pairs, idle lanes, why jobs wait, and the health of Weft's parts.\n"
                 "Exits with 1 if a part has failed.",
        .args = args,
    };
    args_parse(&usage, argc, argv);

    struct errmsg err;
    snapshot.asks_controller = true;
    snapshot_take(&snapshot);
    if (page_present(output, snapshot_describe, snapshot_print_json, &snapshot, &err) < 0)
        return output_failure(&err);
    return snapshot_is_healthy(&snapshot) ? STATUS_OK : STATUS_FAILED;
}

static int run_metrics(int argc, char **argv)
{
    const char *path = NULL;
    bool node_only = false, json = false;
    const struct arg args[] = {
        {"output", "FILE", "replace this file in one step, for a textfile collector",
         .text = &path},
        {"node", NULL, "only this host's agent; the controller is not asked", .flag = &node_only},
        JSON_ARG(&json),
        {0},
    };
    const struct usage usage = {
        .command = "metrics",
        .about = "Prints what 'weft status' shows, in Prometheus's text format.",
        .args = args,
    };
    args_parse(&usage, argc, argv);
    if (json && path) {
        output_note("give --json or --output, not both");
        return STATUS_USAGE;
    }

    struct errmsg err;
    snapshot.asks_controller = !node_only;
    snapshot_take(&snapshot);
    if (json)
        snapshot_print_json(&snapshot);
    else if (!path)
        snapshot_print_metrics(stdout, &snapshot);
    else if (file_print(path, snapshot_print_metrics, &snapshot, &err) < 0)
        return output_failure(&err);
    return STATUS_OK;
}

const struct command command_status = {"status", "show lanes, pairs, the queue and health",
                                       run_status};
const struct command command_metrics = {"metrics", "print the same for Prometheus", run_metrics};
