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

/* Slurm's id of this step, or NULL if no step of its own started it. */
static inline const char *slurm_step_id(void)
{
    /* Slurm 26.05 gives a batch script a negative id. */
    return variable_number("SLURM_STEP_ID", UINT_MAX) >= 0 ? getenv("SLURM_STEP_ID") : NULL;
}

/* Whether mpirun or mpiexec started this process. Slurm's variables are then only inherited. */
static inline bool launcher_is_mpirun(void)
{
    return getenv("OMPI_COMM_WORLD_RANK") || getenv("MPI_LOCALNRANKS");
}

/* This process's rank according to the launcher, for when MPI cannot be asked; or -1. */
static inline int launcher_rank(void)
{
    static const char *const variables[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK",     "PMIX_RANK",
                                            "PALS_RANKID",          "SLURM_PROCID", NULL};
    for (const char *const *name = variables; *name; name++)
        if (variable_is_set(*name))
            return (int)variable_number(*name, INT_MAX);
    return -1;
}

/* The number of ranks on this node according to the launcher, or -1. */
static inline int launcher_local_size(void)
{
    if (getenv("OMPI_COMM_WORLD_RANK"))
        return (int)variable_number("OMPI_COMM_WORLD_LOCAL_SIZE", INT_MAX);
    if (getenv("MPI_LOCALNRANKS"))
        return (int)variable_number("MPI_LOCALNRANKS", INT_MAX);
    if (variable_number("SLURM_STEP_NUM_NODES", INT_MAX) == 1 && !getenv("SLURM_HET_SIZE"))
        return (int)variable_number("SLURM_STEP_NUM_TASKS", INT_MAX);
    return -1;
}

#endif
