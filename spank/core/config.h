/* The plugin's settings from plugstack.conf, and its directories. */
#ifndef WEFT_SPANK_CORE_CONFIG_H
#define WEFT_SPANK_CORE_CONFIG_H

#include "node/config/node_config.h"

/* Applies the plugin's arguments, which must last as long as the process. An invalid one is logged
 * and ignored, because refusing to load would take the node down. */
void plugin_configure(int argc, char **argv);
/* For srun, sbatch and salloc, whose users can do nothing about an invalid setting. */
void plugin_configure_quietly(int argc, char **argv);

/* Valid after plugin_configure(). */
const struct node_config *plugin_config(void);

/* The arguments that were valid, ending with NULL. */
char *const *plugin_arguments(void);

/* As slurm.conf names it. */
const char *plugin_node_name(void);

/* This node's state directory, created on first use. It belongs to SlurmdUser, and nobody else can
 * write to it. NULL if there is no such directory. */
const char *plugin_state_dir(struct errmsg *err);

/* Where Weft's libraries are installed: the parent of the plugin's own directory. */
const char *plugin_library_dir(void);

#endif
