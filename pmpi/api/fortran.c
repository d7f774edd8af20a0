/* What the Fortran module calls where it cannot call weft.h's functions as they are. */
#include <string.h>

#include "common/util/array.h"
#include "pmpi/api/public.h"
#include "pmpi/core/attributes.h"
#include "pmpi/core/comm.h"

/* Longer than any valid name, so that a name that is truncated here is still rejected. */
#define NAME_BYTES 128

WEFT_EXPORT void weft_fortran_create(int comm, struct weft_balancer **balancer);
WEFT_EXPORT void weft_fortran_destroy(struct weft_balancer **balancer);
WEFT_EXPORT void weft_fortran_restart(struct weft_balancer *const *balancer);
WEFT_EXPORT void weft_fortran_rebalance(struct weft_balancer *const *balancer, double work,
                                        double *share, int *advice);
WEFT_EXPORT void weft_fortran_map(int comm, weft_item_fn *fn, int64_t count, const void *in,
                                  size_t in_size, void *out, size_t out_size, const void *shared,
                                  int *status);
/* Compilers differ in the width of the hidden length, but agree in its low half. */
WEFT_EXPORT void weft_region_begin_(const char *name, unsigned length);
WEFT_EXPORT void weft_region_end_(const char *name, unsigned length);

void weft_fortran_create(int comm, struct weft_balancer **balancer)
{
    *balancer = weft_balancer_create(communicator_from_fortran(comm));
}

void weft_fortran_destroy(struct weft_balancer **balancer)
{
    weft_balancer_destroy(*balancer);
    *balancer = NULL;
}

void weft_fortran_restart(struct weft_balancer *const *balancer)
{
    weft_balancer_restart(*balancer);
}

void weft_fortran_rebalance(struct weft_balancer *const *balancer, double work, double *share,
                            int *advice)
{
    *advice = weft_rebalance(*balancer, work, share);
}

void weft_fortran_map(int comm, weft_item_fn *fn, int64_t count, const void *in, size_t in_size,
                      void *out, size_t out_size, const void *shared, int *status)
{
    *status =
        weft_map(communicator_from_fortran(comm), fn, count, in, in_size, out, out_size, shared);
}

static void mark(int (*marker)(const char *), const char *padded, unsigned length)
{
    char name[NAME_BYTES] = "";

    while (length > 0 && padded[length - 1] == ' ')
        length--;
    memcpy(name, padded, MIN(length, sizeof(name) - 1));
    marker(name);
}

void weft_region_begin_(const char *name, unsigned length)
{
    mark(weft_region_begin, name, length);
}

void weft_region_end_(const char *name, unsigned length)
{
    mark(weft_region_end, name, length);
}
