/* weft-agent: one process on a node, which measures and throttles the jobs that share it. */
#ifndef WEFT_SPANK_AGENT_AGENT_H
#define WEFT_SPANK_AGENT_AGENT_H

#include "spank/agent/desk.h"
#include "spank/agent/settings.h"

#define AGENT_MAX_JOBS 64

struct tenant;

struct agent {
    struct agent_settings settings; /* with the basis and the window settled */
    const char *state_dir;
    struct desk desk;
    /* Every job with a badge or an account here, in no order. */
    struct tenant *tenants[AGENT_MAX_JOBS];
    size_t tenant_count;
    /* Those of them with anything running, in the order of their lanes. */
    struct tenant *running[AGENT_MAX_JOBS];
    size_t running_count;
    struct protection *protection; /* NULL while they need none */
};

/* Adds a line to the log, unless it repeats the last. */
void agent_log(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
