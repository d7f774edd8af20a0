/* Events through a copy of PAPI in a link namespace of its own, so that it shares no state with a
 * copy that the application uses. For one thread. */
#ifndef WEFT_PMPI_CORE_PRIVATE_PAPI_H
#define WEFT_PMPI_CORE_PRIVATE_PAPI_H

#include <stdbool.h>

#include "common/util/error.h"

int papi_open(struct errmsg *err);

/* Appends an event to the set. Only before papi_start(). */
int papi_add(const char *event, struct errmsg *err);

/* Whether the event, counted alone, rises while this thread computes. Before papi_add() only. */
bool papi_counts(const char *event);

int papi_start(struct errmsg *err);

/* One value for each event that was added. */
bool papi_read(long long *values);

void papi_close(void);

#endif
