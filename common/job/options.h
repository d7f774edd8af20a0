/* Weft's options for a job or step.
 *
 * One table gives each option's name, variable, help text and parser. srun, sbatch, salloc, the
 * controller, `weft exec` and the interposer all use it.
 */
#ifndef WEFT_COMMON_JOB_OPTIONS_H
#define WEFT_COMMON_JOB_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>

#include "common/util/error.h"

enum job_class {
    CLASS_UNKNOWN,
    CLASS_COMPUTE,
    CLASS_MEMORY,
    CLASS_NETWORK
};
/* Indexed by enum job_class, and ending with NULL. */
extern const char *const job_class_names[];

/* Every mode measures, so SLACK_REPORT is set along with any other. No bit is set for "off". */
enum slack_mode {
    SLACK_REPORT = 1 << 0,
    SLACK_SLEEP = 1 << 1,
    SLACK_DVFS = 1 << 2,
    SLACK_LEND = 1 << 3,
    SLACK_ELASTIC = 1 << 4 /* SLACK_LEND is set along with it */
};

/* Holds the modes of plugstack.conf's slack=, for a step that does not say --slack. */
#define DEFAULT_SLACK_VARIABLE "WEFT_DEFAULT_SLACK"

/* For --protect=deadline: the job's end in seconds since the epoch, or 0 if it has none. */
#define JOB_END_VARIABLE "WEFT_JOB_END"
/* On a node with memory tiers: the NUMA nodes of the fast one, as in "0,1". */
#define FAST_TIER_VARIABLE "WEFT_FAST_TIER"

enum memory_binding {
    MEMORY_LOCAL,  /* the task's own NUMA nodes first, then the nearest with room */
    MEMORY_STRICT, /* the task's own NUMA nodes only */
    MEMORY_UNBOUND
};

/* Zero-initialised means that no option was given. */
struct job_options {
    bool stripe;
    bool stripe_auto;     /* --stripe=auto: the controller chooses; `stripe` is false */
    bool stripe_declined; /* --stripe=off: not even where the partition stripes by default */
    bool lane_chosen;     /* --stripe=0|1 */
    int lane;
    bool spread;
    bool isolate;
    enum job_class declared_class;
    unsigned slack; /* enum slack_mode bits */
    double protect_pct;
    bool protects_deadline; /* `protect_pct` is then the strictest target that it can have */
    bool scavenge;
    enum memory_binding memory;
    bool print_binding;
};

enum option_value {
    VALUE_NONE, /* on the command line; its variable takes yes or no */
    VALUE_REQUIRED,
    VALUE_OPTIONAL
};

enum option_id {
    OPTION_STRIPE,
    OPTION_SPREAD,
    OPTION_STRIPE_CLASS,
    OPTION_SLACK,
    OPTION_PROTECT,
    OPTION_ISOLATE,
    OPTION_LANE_MEM,
    OPTION_LANE_PRINT,
    OPTION_SCAVENGE,
    OPTION_COUNT
};

struct job_option {
    const char *name;     /* without the dashes */
    const char *variable; /* the WEFT_* variable that means the same */
    enum option_value takes;
    const char *value_name;
    const char *bare; /* what the option means without a value; NULL if it needs one */
    const char *help;
    int (*parse)(struct job_options *options, const char *value, struct errmsg *err);
};

extern const struct job_option job_option_table[OPTION_COUNT];

/* Applies one option. `value` is NULL, or Slurm's "(null)", when none was given.
 * The error names the option. */
int job_options_set(struct job_options *options, enum option_id id, const char *value,
                    struct errmsg *err);

/* Fails if options contradict each other, or if one requires another that is missing. */
int job_options_check(const struct job_options *options, struct errmsg *err);

/* Whether the tasks are to run on one lane. */
bool job_options_want_lane(const struct job_options *options);

/* Reads "MODE,..." into enum slack_mode bits. */
int slack_modes_parse(const char *text, unsigned *modes, struct errmsg *err);

/* Writes them so. No bit gives an empty text. */
void slack_modes_format(unsigned modes, char *text, size_t size);

#endif
