/* The plugin's line in plugstack.conf. */
#ifndef WEFT_SPANK_SETTINGS_H
#define WEFT_SPANK_SETTINGS_H

#include <stdbool.h>

/* Takes the plugin's own keys, and offers the others to the features. A mistake is logged and
 * passed over: refusing to load would take the node down. */
void settings_read(int argc, char **argv);

/* False on nodes that slurm.conf describes as other than they are (`bind=no`). */
bool settings_allow_binding(void);

#endif
