/* A first answer for a site that has measured no speed-ups: its trace is replayed as if lanes
 * gained nothing, and as if its applications were like three published ones. */
#ifndef WEFT_CLI_CMD_REPLAY_SCENARIOS_H
#define WEFT_CLI_CMD_REPLAY_SCENARIOS_H

#include "cli/cmd/replay/results.h"
#include "cli/cmd/replay/site.h"

/* `setup` lacks the jobs and the speed-ups, and `request` the applications. `history` is NULL if
 * the trace came from a file. Also prints the result. */
int scenarios_run(struct replay_setup setup, struct trace_request request,
                  const struct site_history *history, struct page_options output,
                  struct errmsg *err);

#endif
