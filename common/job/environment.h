/* Adds Weft's variables to a task's environment, and removes them again.
 *
 * Every addition is recorded in WEFT_INHERITED. A step or job launched from inside the task uses
 * that list to tell Weft's variables from the user's, and to start without them.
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

/* Sets a variable, and records it in WEFT_INHERITED. */
void environment_add(const struct environment *env, const char *name, const char *value);

/* The same, unless the user has set it. */
void environment_add_default(const struct environment *env, const char *name, const char *value);

/* Appends a library to LD_PRELOAD, unless one with the same file name is already there. */
void environment_add_preload(const struct environment *env, const char *library);

/* Removes the recorded variables that the user has not changed since. With `keep_options`, the
 * variables for job options stay. */
void environment_withdraw(const struct environment *env, bool keep_options);

#endif
