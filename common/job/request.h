/* A step's options as the user typed them, for passing from srun or sbatch to the node. */
#ifndef WEFT_COMMON_JOB_REQUEST_H
#define WEFT_COMMON_JOB_REQUEST_H

#include <stddef.h>

#include "common/job/environment.h"
#include "common/job/options.h"

enum {
    REQUEST_VALUE_BYTES = 64,
    REQUEST_TEXT_BYTES = 1024
};

/* What srun's own options mean for binding and preloading. */
enum request_flag {
    OWN_CPU_BIND = 1 << 0,
    OWN_MEM_BIND = 1 << 1,
    ONE_THREAD_PER_CORE = 1 << 2,
    OVERCOMMIT = 1 << 3,
    OWN_TASK_PROLOG = 1 << 4,
    OWN_CPU_COUNT = 1 << 5, /* it has -c, or takes only the CPUs that it asks for */
    ONLY_STEP = 1 << 6      /* srun has made the job, which ends with this step */
};

/* Zero-initialised means that no option was given. */
struct request {
    char values[OPTION_COUNT][REQUEST_VALUE_BYTES]; /* empty where not given */
    long flags;
    long cpus_per_task; /* set where srun's -c was kept from Slurm; else 0 */
};

/* Checks and records one option. `value` is NULL, empty or "(null)" where it has none. */
int request_set(struct request *request, enum option_id id, const char *value, struct errmsg *err);

/* Records the WEFT_* option variables that are set. */
int request_read_variables(struct request *request, const struct environment *env,
                           struct errmsg *err);

/* Applies `overrides` on top of `request`: a step's options on its job's, or command-line
 * options on variables. A layout chosen in `overrides` cancels a different layout in `request`. */
void request_override(struct request *request, const struct request *overrides);

/* The controller sets these in a job's environment when it starts. Their names begin with SLURM_,
 * so that --export=NONE keeps them. */
#define OFF_VARIABLE "SLURM_WEFT_OFF"   /* the job was submitted or started under weft_off */
#define AUTO_VARIABLE "SLURM_WEFT_AUTO" /* the controller chose a lane; one of the values below */
#define AUTO_ASKED "asked"              /* with --stripe=auto */
#define AUTO_BY_DEFAULT "default"       /* by weft_default */
/* For a job on lanes: what it was written for, from written_job_format(). */
#define WRITTEN_VARIABLE "SLURM_WEFT_WRITTEN"
/* What mpirun reads. For a batch script, the controller sets them with the prefix. */
#define SLOTS_VARIABLE "SLURM_TASKS_PER_NODE"
#define SLOT_NODES_VARIABLE "SLURM_NODELIST"
#define SCRIPT_VARIABLE_PREFIX "SLURM_WEFT_SET_"

/* Applies what the controller decided to the request of a step: --stripe=auto becomes --stripe or
 * nothing, and under weft_off every option is dropped. Returns whether anything was to be dropped.
 */
bool request_settle(struct request *request, const struct environment *env);

/* Parses the recorded values, and checks that they are compatible. */
int request_resolve(const struct request *request, struct job_options *options, struct errmsg *err);

/* Sets the WEFT_* variables from which later steps, and the interposer, take the options. */
void request_export(const struct request *request, const struct environment *env);

bool request_is_empty(const struct request *request);

/* Encodes as one line of text, and decodes. Unknown keys are ignored, so later releases can add
 * some. */
void request_encode(const struct request *request, char text[REQUEST_TEXT_BYTES]);
int request_decode(struct request *request, const char *text, struct errmsg *err);

/* Inside srun, sbatch and salloc, the SPANK plugin passes the options of the current
 * heterogeneous component to the cli_filter plugin in this variable. Slurm's own record merges
 * all components. */
#define REQUEST_GIVEN_VARIABLE "SLURM_WEFT_GIVEN"

/* The request as a client's filter sends it to the controller; see model/submit/filtered.h. It is
 * in the SPANK environment, which unlike the job's own reaches the controller from srun and salloc
 * too. Lua cannot write there, so the SPANK plugin passes on what it finds in the second. */
#define FILTERED_VARIABLE "SPANK_WEFT_FILTERED"
#define FILTERED_BY_LUA_VARIABLE "SLURM_WEFT_FILTERED"

/* The variable that holds the encoded request of one heterogeneous component; an ordinary job is
 * component 0. Valid until the next call. The name begins with SLURM_, so that --export=NONE
 * keeps it. */
const char *request_variable(long component);

#define OPTION_COPY_BYTES 128

/* The variable in which Slurm keeps its own copy of one of Weft's options. Slurm sets it with the
 * prefix "" and with "SLURM_SPANK_". */
void option_copy_name(char name[OPTION_COPY_BYTES], const char *prefix, enum option_id id);

/* Removes all those variables. Slurm would otherwise pass them to every nested srun, sbatch and
 * salloc, as if the options had been typed there. */
void option_copies_remove(const struct environment *env);

#endif
