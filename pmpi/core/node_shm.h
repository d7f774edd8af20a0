/* Memory that the world's ranks on one node share. */
#ifndef WEFT_PMPI_CORE_NODE_SHM_H
#define WEFT_PMPI_CORE_NODE_SHM_H

#include <stddef.h>

/* Collective over the world. The memory starts as zeroes and lasts as long as the process; its file
 * is gone as soon as every rank has it. Returns NULL on every rank if one cannot have it. */
void *node_shm_map(const char *name, size_t bytes);

#endif
