/* Passes a call on to the real MPI function. */
#ifndef WEFT_PMPI_MEASURE_FORWARD_H
#define WEFT_PMPI_MEASURE_FORWARD_H

#include "pmpi/core/calls.h"

/* An MPI function of any arity. Cast it to call it. */
typedef void any_function(void);

/* The next definition of an MPI function, cached in *cache. If there is none, warns and returns a
 * function that returns an MPI error. That happens to a program that probes for the symbol. */
any_function *symbol_function(const char *name, any_function **cache);

/* Calls it with ARITY_LIMIT arguments, of which it ignores those that it does not take. */
int function_apply(any_function *function, const word args[ARITY_LIMIT]);

#endif
