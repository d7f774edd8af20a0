/* A preload to put in front of libweft.so. It times the same calls from outside, so whatever it
 * counts beyond the report's mpi_s is Weft's own work. Appends that total, in seconds, to the file
 * "stopwatch". */
#include <dlfcn.h>
#include <stdio.h>

#include "pmpi/core/calls.h"
#include "pmpi/core/clock.h"

static uint64_t total_ns;
static int depth;

/* Surplus arguments do no harm. */
#define PARAMETERS                                                                                 \
    word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k,        \
        word l, word m
#define WRAPPER(symbol)                                                                            \
    int symbol(PARAMETERS)                                                                         \
    {                                                                                              \
        static int (*next)(PARAMETERS);                                                            \
        if (!next)                                                                                 \
            next = dlsym(RTLD_NEXT, #symbol);                                                      \
        uint64_t start_ns = depth++ == 0 ? clock_monotonic_ns() : 0;                               \
        int result = next(a, b, c, d, e, f, g, h, i, j, k, l, m);                                  \
        if (--depth == 0)                                                                          \
            total_ns += clock_monotonic_ns() - start_ns;                                           \
        return result;                                                                             \
    }
#define WRAPPERS(name, ...) WRAPPER(MPI_##name) WRAPPER(PMPI_##name)

EACH_CALL(WRAPPERS)

__attribute__((destructor)) static void print_total(void)
{
    FILE *file = fopen("stopwatch", "a");
    if (file) {
        fprintf(file, "%.9f\n", (double)total_ns / 1e9);
        fclose(file);
    }
}
