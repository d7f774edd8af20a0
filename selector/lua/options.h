/* Reads the options of srun, sbatch and salloc by their names. */
#ifndef WEFT_SELECTOR_LUA_OPTIONS_H
#define WEFT_SELECTOR_LUA_OPTIONS_H

#include "model/submit/client_options.h"

struct client_options options_read_by_name(enum client_command command, int component);

#endif
