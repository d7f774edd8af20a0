/* The value of a word in a shell script, as far as that is a whole number. */
#ifndef WEFT_MODEL_SCHED_SCRIPT_VALUE_H
#define WEFT_MODEL_SCHED_SCRIPT_VALUE_H

#include <stddef.h>

#define SCRIPT_UNKNOWN (-1)
#define SCRIPT_MAX_VARIABLES 64 /* further ones are unknown */

struct script_variables {
    int count;
    struct {
        char name[32];
        long value;
    } list[SCRIPT_MAX_VARIABLES];
};

void script_set_variable(struct script_variables *variables, const char *name, long value);

/* Evaluates 4, $N, ${N:-1}, $((N * 4)), $[N*4], `expr $N \* 4` or $(echo $N*4 | bc). */
long script_value(const struct script_variables *variables, const char *word);

#endif
