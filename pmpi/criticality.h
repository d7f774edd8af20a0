/* What this rank expects of the phase that it is computing. */
#ifndef WEFT_PMPI_CRITICALITY_H
#define WEFT_PMPI_CRITICALITY_H

#include "model/criticality/verdict.h"

/* One load; safe at any time, on any thread. The verdict is made from history when a wait ends,
 * and may change once, early in the phase. Inside a wait it is still that of the phase before. */
enum verdict criticality_verdict(void);

#endif
