/* A step's energy from Slurm's own accounting, which covers the whole of each of its nodes. */
#ifndef WEFT_CLI_LIB_SLURM_ENERGY_H
#define WEFT_CLI_LIB_SLURM_ENERGY_H

#include <stdbool.h>

/* Whether the site has an AcctGatherEnergyType. */
bool slurm_energy_is_gathered(void);

/* Joules, or NAN. `step` is as in "12.0". A step that is running is read with sstat, and one that
 * has ended with sacct. */
double slurm_energy_of_step(const char *step, bool running);

#endif
