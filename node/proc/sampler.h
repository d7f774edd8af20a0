/* Counts what a job does outside MPI, from outside the job.
 *
 * A perf event on each of the job's CPUs samples the process and address at a fixed period. The
 * samples in the job's own code measure its progress. Requires root, or CAP_PERFMON.
 */
#ifndef WEFT_NODE_PROC_SAMPLER_H
#define WEFT_NODE_PROC_SAMPLER_H

#include <sched.h>
#include <stdint.h>

#include "node/proc/processes.h"

enum sampler_event {
    SAMPLER_INSTRUCTIONS,
    SAMPLER_CPU_TIME /* requires no counter, but detects only a partner on the job's CPUs */
};

struct sampler;

/* Tries the event on this process, since counters can be listed and yet not count. */
int sampler_probe(enum sampler_event event, struct errmsg *err);

/* The new sampler is off, and counts no process. `set_bytes` is the size of `cpus`. */
struct sampler *sampler_create(enum sampler_event event, const cpu_set_t *cpus, size_t set_bytes,
                               struct errmsg *err);
void sampler_destroy(struct sampler *sampler);

/* Only the samples of added processes count. Adding reads the libraries that they have mapped. */
void sampler_clear_processes(struct sampler *sampler);
int sampler_add_processes(struct sampler *sampler, const struct process_list *list,
                          struct errmsg *err);

enum sampler_mode {
    SAMPLER_OFF,   /* costs the job nothing */
    SAMPLER_DENSE, /* for windows of milliseconds */
    SAMPLER_SPARSE /* cheap enough to stay on */
};
void sampler_set_mode(struct sampler *sampler, enum sampler_mode mode);

struct sampler_count {
    uint64_t samples; /* outside MPI, since sampler_create() */
    uint64_t gaps;    /* times that the kernel dropped samples; an interval with one is invalid */
};

/* Makes no system call. Call it at least four times a second while the sampler is on. */
struct sampler_count sampler_read(struct sampler *sampler);

#endif
