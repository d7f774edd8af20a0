/* Memory that the world's ranks on one node share. */
#ifndef WEFT_PMPI_CORE_NODE_SHM_H
#define WEFT_PMPI_CORE_NODE_SHM_H

#include <stddef.h>

/* Collective. The memory starts as zeroes and lasts as long as the process; its name is removed as
 * soon as every rank has mapped it. Returns NULL on every rank if any rank fails, or unless
 * `world.agreed`. */
void *node_shm_map(const char *name, size_t bytes);

#endif
