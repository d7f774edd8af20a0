/* Chooses srun's --mpi for a program. Under a type that its MPI cannot use, a program aborts, or
 * runs as independent copies that are each rank 0 of 1. */
#ifndef WEFT_CLI_CMD_TRIAL_MPI_TYPE_H
#define WEFT_CLI_CMD_TRIAL_MPI_TYPE_H

#include <stdbool.h>

/* What this cluster offers. */
struct mpi_types {
    const char *usual; /* for an unknown MPI; NULL for Slurm's default */
    bool default_is_pmix;
    bool default_is_special; /* such as cray_shasta, which the site's MPI then requires */
    bool has_pmix, has_pmi2;
};

struct mpi_types mpi_types_find(void);

/* From the libraries of the first word of `command` that is a program linked with MPI. NULL means
 * Slurm's default. */
const char *mpi_type_choose(const struct mpi_types *types, const char *const command[]);

/* What to try if `type` has not connected the ranks, or NULL if there is nothing. */
const char *mpi_type_other(const struct mpi_types *types, const char *type);

#endif
