/* The options of the srun, sbatch or salloc that this process is, by name.
 *
 * No public interface gives a plugin these, so this uses functions that the commands export, and
 * that have been the same from Slurm 22.05 to 26.05. Where they are missing, no option is set and
 * changes do nothing.
 */
#ifndef WEFT_COMMON_CLIENT_OWN_OPTIONS_H
#define WEFT_COMMON_CLIENT_OWN_OPTIONS_H

#include <stdbool.h>

bool own_options_are_available(void);

/* On the command line, in a script or by a variable. */
bool own_option_is_set(const char *name);

/* Not only by a variable. */
bool own_option_is_typed(const char *name);

/* NULL if it is not set. The text lasts until the process ends. */
const char *own_option_get(const char *name);

void own_option_set(const char *name, const char *value);
void own_option_reset(const char *name);

#endif
