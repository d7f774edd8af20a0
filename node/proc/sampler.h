/* Counts what a job does outside MPI, from outside the job.
 *
 * The kernel notes the process and address at every so many instructions on each of the job's
 * CPUs. Notes that fall in the job's own code are its progress. Needs root, or CAP_PERFMON.
 */
#ifndef WEFT_NODE_PROC_SAMPLER_H
#define WEFT_NODE_PROC_SAMPLER_H

#include <stdint.h>

#include "node/proc/processes.h"

enum sampler_event {
    SAMPLER_INSTRUCTIONS,
    SAMPLER_CPU_TIME /* needs no hardware, and sees only a partner that takes the job's CPUs */
};

struct sampler;

/* Tries the event on this process, since counters can be listed and yet not count. */
int sampler_probe(enum sampler_event event, struct errmsg *err);

/* A sampler that is switched off and watches no process. */
struct sampler *sampler_create(enum sampler_event event, const int *cpus, size_t cpu_count,
                               struct errmsg *err);
void sampler_destroy(struct sampler *sampler);

/* Forgets all processes; then adds those of one step, with the libraries that they have now. */
void sampler_forget(struct sampler *sampler);
int sampler_watch(struct sampler *sampler, const struct process_list *list, struct errmsg *err);

enum meter_mode {
    METER_OFF,   /* costs the job nothing */
    METER_BRIEF, /* dense notes, for windows of milliseconds */
    METER_STEADY /* sparse ones, cheap enough to stay on */
};
void sampler_switch(struct sampler *sampler, enum meter_mode mode);

struct sampler_count {
    uint64_t notes; /* outside MPI, since sampler_create() */
    uint64_t gaps;  /* times that the kernel dropped notes; a span with one is worthless */
};

/* Makes no system call. Call it at least four times a second while the sampler is on. */
struct sampler_count sampler_read(struct sampler *sampler);

#endif
