/* Memory that the world's ranks on one node share. */
#ifndef WEFT_PMPI_CRITICALITY_NODE_SHARE_H
#define WEFT_PMPI_CRITICALITY_NODE_SHARE_H

#include <stddef.h>

/* Collective over the world. The memory starts as zeroes and lasts as long as the process; its file
 * is gone as soon as every rank has it. Returns NULL on every rank if one cannot have it. */
void *node_share(const char *name, size_t bytes);

#endif
