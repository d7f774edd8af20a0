/* Reads the variables of Slurm, MPI launchers and OpenMP. Weft's own are in pmpi/core/settings.h.
 */
#ifndef WEFT_PMPI_CORE_ENVIRONMENT_H
#define WEFT_PMPI_CORE_ENVIRONMENT_H

#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>

#include "common/util/parse.h"

/* An empty variable counts as unset. */
static inline bool variable_is_set(const char *name)
{
    const char *text = getenv(name);
    return text && *text;
}

/* -1 unless the variable holds a number from 0 to `max`. */
static inline long variable_number(const char *name, long max)
{
    const char *text = getenv(name);
    long number;
    return text && parse_long(text, 0, max, &number, NULL) == 0 ? number : -1;
}

/* This process's rank according to the launcher, for when MPI cannot be asked; or -1. */
static inline int launcher_rank(void)
{
    return (int)variable_number(getenv("PMI_RANK") ? "PMI_RANK" : "PMIX_RANK", INT_MAX);
}

#endif
