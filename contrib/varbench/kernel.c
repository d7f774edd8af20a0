#include "contrib/varbench/kernel.h"

#include <string.h>

static struct kernel *kernels;

void kernel_register(struct kernel *kernel)
{
    struct kernel **link = &kernels;
    while (*link && strcmp((*link)->name, kernel->name) < 0)
        link = &(*link)->next;
    kernel->next = *link;
    *link = kernel;
}

const struct kernel *kernel_first(void)
{
    return kernels;
}

const struct kernel *kernel_find(const char *name)
{
    const struct kernel *kernel = kernels;
    while (kernel && strcmp(kernel->name, name) != 0)
        kernel = kernel->next;
    return kernel;
}
