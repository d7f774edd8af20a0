/* A verdict in words. */
#ifndef WEFT_CLI_CMD_REPLAY_VERDICT_H
#define WEFT_CLI_CMD_REPLAY_VERDICT_H

#include "cli/lib/json.h"
#include "model/replay/verdict.h"

struct verdict_words {
    const char *name; /* "gain", "loss", "no clear gain" or "unknown" */
    char reason[320];
};

struct verdict_words verdict_words(const struct replay_verdict *verdict);

/* Adds the keys "verdict" and "reason". */
void verdict_put(json_object *object, const struct replay_verdict *verdict);

#endif
