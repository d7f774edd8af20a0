/* weft-agent: one process on a node, which measures and throttles the jobs that share it. */
#ifndef WEFT_AGENT_AGENT_H
#define WEFT_AGENT_AGENT_H

#include "agent/shared/settings.h"
#include "agent/shared/step_registry.h"

#define AGENT_MAX_JOBS 64

struct agent_job;

struct agent {
    struct agent_settings settings; /* with the basis and the window settled */
    const char *state_dir;
    struct step_registry registry;
    /* Every job with a badge or an account here, in no order. */
    struct agent_job *jobs[AGENT_MAX_JOBS];
    size_t job_count;
    /* Those of them with anything running, in the order of their lanes. */
    struct agent_job *running[AGENT_MAX_JOBS];
    size_t running_count;
    struct protection *protection; /* NULL while they need none */
};

/* Adds a line to the log, unless it repeats the last. */
void agent_log(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
