/* What elastic teams know about each parallel region of the program. For the main thread only. */
#ifndef WEFT_PMPI_LEND_REGION_SITES_H
#define WEFT_PMPI_LEND_REGION_SITES_H

#include <stdbool.h>
#include <stdint.h>

struct region_site {
    const void *body;
    uint64_t ns;          /* that it last took, or would have taken as configured */
    unsigned untimed;     /* runs to go before a short region is timed again */
    bool has_thread_data; /* its executable or library has thread-local variables */
};

/* NULL if there are too many regions. */
struct region_site *region_site_find(const void *body);

#endif
