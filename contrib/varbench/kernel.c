#include "config.h"

#include "contrib/varbench/kernel.h"

#include <string.h>

extern const struct kernel kernel_capacity, kernel_dgemm, kernel_false_sharing, kernel_noise,
    kernel_random_access, kernel_stream;

const struct kernel *const kernels[] = {
    &kernel_capacity,
#ifdef HAVE_BLAS
    &kernel_dgemm,
#endif
    &kernel_false_sharing, &kernel_noise, &kernel_random_access, &kernel_stream, NULL,
};

const struct kernel *kernel_find(const char *name)
{
    const struct kernel *const *kernel = kernels;
    while (*kernel && strcmp((*kernel)->name, name) != 0)
        kernel++;
    return *kernel;
}
