/* srun's own options, by their long names.
 *
 * SPANK shows a plugin only its own options. srun exports the functions that cli_filter plugins
 * use, and the structure that they work on, so those are looked up by name. The structure's members
 * are never accessed. If the symbols are missing, all options read as unset and cannot change.
 */
#ifndef WEFT_SPANK_SRUN_OPTIONS_H
#define WEFT_SPANK_SRUN_OPTIONS_H

#include <stdbool.h>

bool srun_option_is_set(const char *name);

/* The value, or NULL if the option is not set. It lives as long as srun. */
const char *srun_option_get(const char *name);

void srun_option_set(const char *name, const char *value);

/* Returns the option to its default. */
void srun_option_reset(const char *name);

#endif
