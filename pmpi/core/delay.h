/* The delay that sleeping and frequency control have caused, against their common budget. */
#ifndef WEFT_PMPI_CORE_DELAY_H
#define WEFT_PMPI_CORE_DELAY_H

#include "model/power/delay_account.h"

/* Collective. Returns the account, which is this rank's alone if the node has no shared memory. */
struct delay_account *delay_start(void);

/* NULL unless an action has called delay_start() and the job has other nodes. */
struct delay_account *delay_between_nodes(void);

#endif
