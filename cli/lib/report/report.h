/* An interposer's report in memory. doc/report-format.md describes the file. */
#ifndef WEFT_CLI_LIB_REPORT_REPORT_H
#define WEFT_CLI_LIB_REPORT_REPORT_H

#include <stdint.h>

#include "cli/lib/report/scanner.h"
#include "common/io/json/names.h"
#include "common/io/json/record.h"
#include "model/efficiency/advice.h"

/* The range of the format. It is above MAX_CPUS, because tables of timings share it, and their
 * authors may number CPUs across nodes. */
#define REPORT_MAX_CPU UINT16_MAX

#define REPORT_SIZE_CLASSES 7 /* of messages: under 16 bytes, under 256, and so on */

struct host {
    struct named named;
    struct time_totals totals;
    size_t cpu_count; /* of those that any of its ranks may use */
};

/* An MPI function, or one place that calls it, summed over the ranks. */
struct call_stats {
    struct named named;
    double count, time_s, slack_s; /* each NAN if a rank does not give it */
    double bytes;
    size_t ranks;
    /* For a site. All but `call` may be missing. */
    const char *call, *module, *symbol;
    double offset;
    double most_last; /* how many times `last_rank` arrived last; no rank did so more often */
    int last_rank;
};

/* A place in the program that leads to a site in a library, summed over the ranks. */
struct site_caller {
    struct named named;
    const struct call_stats *site;
    const char *module;
    double offset;
    double time_s; /* of the site's, as sampled */
};

struct counter {
    struct named named;
    double compute, mpi;
};

struct rank {
    int number;
    struct host *host;
    struct rank_time time; /* including a call that never returned */
    const char *stuck_in;  /* that call; NULL if there is none */
    double stuck_s;
    const char *ended; /* NULL if it reached MPI_Finalize */
    struct rank_usage usage;
    double node_cpus, node_requested_bytes; /* may be NAN */
    const char *memory_policy;              /* may be NULL */
    size_t first_cpu, cpu_count;
    struct span timeline; /* only digits */
    double timeline_step_s;
    size_t first_key, key_count;
};

struct report {
    json_object *job;          /* every top-level key but "ranks" */
    VECTOR(struct rank) ranks; /* at least one, in ascending order */
    VECTOR(uint16_t) cpus;
    struct names hosts;    /* of struct host, the one whose ranks compute longest first */
    struct names calls;    /* of struct call_stats, the most time first */
    struct names sites;    /* of struct call_stats, the most slack first */
    struct names callers;  /* of struct site_caller, the most time first */
    struct names counters; /* of struct counter */
    struct names notes;    /* of struct named: the job's and the ranks' */
    struct time_totals totals;
    double message_sizes[REPORT_SIZE_CLASSES]; /* numbers of calls */
    enum openmp_use openmp;

    char *text;
    VECTOR(const char *) keys; /* where each key of each rank is in the text */
    struct names strings;
    json_object **last_value; /* what report_rank_value() last returned */
};

/* Reads the file, or standard input for "-". */
struct report *report_load(const char *path, struct errmsg *err);
void report_destroy(struct report *report);

/* The report's top-level value for a feature's key; NULL if there is none. The report owns it. */
json_object *report_value(const struct report *report, const char *key);

/* The value of the rank at `index` in `ranks` for a feature's key; NULL if there is none. It is
 * parsed on demand, and is valid only until the next call, so that a large report stays small in
 * memory. */
json_object *report_rank_value(const struct report *report, size_t index, const char *key);

bool report_is_complete(const struct report *report);

/* Whether the run was cut short, or its program gave an exit status other than 0. */
bool report_has_failed(const struct report *report);

/* The ranks' use of CPUs and memory. Outside Slurm, a node's CPUs are those that its ranks may use.
 */
struct usage_totals report_usage(const struct report *report);

/* How many ranks the job had, which may be more than the report covers. */
size_t report_world_size(const struct report *report);

/* The enum slack_mode bits that were on. */
unsigned report_modes(const struct report *report);

double host_mean_useful_s(const struct host *host);

/* The share of its time outside MPI in which the rank had a CPU; may be NAN. */
double report_cpu_share(const struct report *report, const struct rank *rank);

/* The share of the time from `from_s` to `to_s` that was slack; NAN if the rank's timeline has
 * none of that time. */
double rank_slack_between(const struct rank *rank, double from_s, double to_s);

#endif
