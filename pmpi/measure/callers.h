/* Where the program itself was when a library, such as PETSc, called MPI for it. Unwinding the
 * stack takes microseconds, so it is sampled: only on the slow path, and only once a site has taken
 * milliseconds since its last sample. */
#ifndef WEFT_PMPI_MEASURE_CALLERS_H
#define WEFT_PMPI_MEASURE_CALLERS_H

#include "pmpi/measure/sites.h"

#define SITE_CALLERS 4

struct site_caller {
    word address;   /* a return address in the executable */
    uint64_t ticks; /* of the site's time; 0 for an unused entry */
};

/* Takes a sample, and sets `site->next_sample_ticks`. */
void callers_sample(struct site *site);

/* The site's SITE_CALLERS entries, in no order. Safe on any thread. */
const struct site_caller *callers_of(const struct site *site);

#endif
