/* The variables that Weft adds to a task's environment, and takes away again.
 *
 * All that Weft adds is noted in WEFT_INHERITED. So a step or job that is launched from inside the
 * task can tell those variables from the user's own, and start clean.
 */
#ifndef WEFT_COMMON_JOB_ENVIRONMENT_H
#define WEFT_COMMON_JOB_ENVIRONMENT_H

#include <stdbool.h>

/* This process's environment, or a step's, which Slurm keeps elsewhere. */
struct environment {
    const char *(*get)(const char *name, void *context);             /* valid until the next call */
    void (*set)(const char *name, const char *value, void *context); /* NULL unsets */
    void *context;
};

extern const struct environment own_environment;

/* NULL if the variable is unset or empty. */
const char *environment_get(const struct environment *env, const char *name);

/* Sets a variable, and notes it. */
void environment_add(const struct environment *env, const char *name, const char *value);

/* The same, unless the user has set it. */
void environment_add_default(const struct environment *env, const char *name, const char *value);

/* Puts a library behind those in LD_PRELOAD, unless one of its name is there. */
void environment_add_preload(const struct environment *env, const char *library);

/* Removes what was added and is still unchanged; with `keep_options`, all but the job's options. */
void environment_withdraw(const struct environment *env, bool keep_options);

#endif
