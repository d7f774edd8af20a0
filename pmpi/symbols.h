/* Finds the definitions that libweft.so hides. symbol_next() is declared in action.h. */
#ifndef WEFT_PMPI_SYMBOLS_H
#define WEFT_PMPI_SYMBOLS_H

#include "pmpi/action.h"
#include "pmpi/calls.h"

/* An MPI function of any arity. Cast it to call it. */
typedef void any_function(void);

/* The next definition of an MPI function, kept in *cache. If there is none, says so once and gives
 * a function that returns an MPI error: a program that probes for a weak symbol ends up there. */
any_function *symbol_function(const char *name, any_function **cache);

/* Calls it with ARITY_LIMIT arguments, of which it ignores those that it does not take. */
int function_apply(any_function *function, const word args[ARITY_LIMIT]);

/* Whether the address lies in libweft.so. */
bool symbol_is_ours(const void *address);

/* A dlopen() handle of the library that holds the next definition of `name`, or NULL. */
void *symbol_library(const char *name);

#endif
