/* The Slurm that has loaded this plugin, which may not be the one that it was built for.
 *
 * Slurm refuses a plugin of another micro version, and then slurmctld or the command exits. So a
 * plugin that links this claims whichever version is running. If that is not its own, it must do
 * nothing, and above all touch none of Slurm's structures or variables.
 */
#ifndef WEFT_SELECTOR_COMPAT_RUNNING_SLURM_H
#define WEFT_SELECTOR_COMPAT_RUNNING_SLURM_H

#include <stdint.h>

/* In the form of SLURM_VERSION_NUMBER. */
uint32_t running_slurm_version(void);

/* Returns NULL if the plugin was built for this Slurm, and otherwise a message that names both
 * versions. slurmctld has already logged it. */
const char *running_slurm_mismatch(void);

#endif
