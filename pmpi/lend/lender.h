/* This rank as a lender: what its main thread does with its cores while it waits inside MPI.
 * Only that thread may call these functions. */
#ifndef WEFT_PMPI_LEND_LENDER_H
#define WEFT_PMPI_LEND_LENDER_H

#include <stdbool.h>
#include <stdint.h>

#include "model/balance/lending.h"
#include "pmpi/core/action.h"
#include "pmpi/lend/lend_shm.h"

void lender_start(struct lend_shm *shm);

/* Around each call that can wait. After the second the rank has all its cores. */
void lender_wait_begin(unsigned site);
/* Ends any loan, in a wait that may go on. */
void lender_wait_pause(void);
void lender_wait_end(void);

/* The `idle` hook: starts a loan, sleeps during one, or ends it. */
bool lender_idle(const struct idle *idle);

/* Times are sums over CPUs. */
struct lender_stats {
    enum obstacle obstacle; /* the latest reason for not lending, if it mostly did not */
    uint64_t loans;
    uint64_t lent_ns;
    uint64_t used_ns; /* the part in which borrowed threads worked */
};
struct lender_stats lender_stats(void);

#endif
