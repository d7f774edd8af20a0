/* Finds the definitions that libweft.so hides, and the loaded objects that hold addresses. */
#ifndef WEFT_PMPI_CORE_SYMBOLS_H
#define WEFT_PMPI_CORE_SYMBOLS_H

#include <stdbool.h>
#include <stdint.h>

/* The definition of `name` that libweft.so hides, even in a library that was loaded late with
 * RTLD_LOCAL; or NULL. It is slow, so keep the result. */
void *symbol_next(const char *name);

/* Whether the address lies in libweft.so. */
bool symbol_is_ours(const void *address);

/* A dlopen() handle of the library that holds the next definition of `name`, or NULL. */
void *symbol_library(const char *name);

/* A loaded executable or library. */
struct loaded_object {
    const char *path; /* empty for the executable */
    uintptr_t bias;   /* added to the addresses in its file */
    uintptr_t start, end;
    int order; /* of loading */
};

/* The object that holds `address`. If none does, as for code compiled at run time, the result has a
 * NULL path, covers only that address, and is ordered after every object. Unlike dladdr(), this
 * reads no symbol table, which can take a millisecond. */
struct loaded_object loaded_object_at(uintptr_t address);

#endif
