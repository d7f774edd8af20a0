/* Keeps libweft.so from misleading a program that tests whether an MPI function exists.
 *
 * A serial program may test a weak MPI_Init, and mpi4py tests every function that its MPI may be
 * too old to have. The loader binds those references to Weft's wrappers, even if no library defines
 * the real function.
 */
#ifndef WEFT_PMPI_INTERCEPT_WEAK_H
#define WEFT_PMPI_INTERCEPT_WEAK_H

/* Sets such references to null, as they would be without the preload, in every object loaded so
 * far. Also runs when the library is loaded. */
void weak_references_clear(void);

#endif
