/* Keeps libweft.so from fooling a program that asks whether an MPI function exists.
 *
 * A serial program may test a weak MPI_Init, and mpi4py tests every function that its MPI may be
 * too old to have. The loader binds those references to Weft's wrappers, behind which there is
 * nothing.
 */
#ifndef WEFT_PMPI_INTERCEPT_WEAK_H
#define WEFT_PMPI_INTERCEPT_WEAK_H

/* Makes such references null, as they would be without the preload, in all that is loaded by now.
 * Also runs when the library is loaded. */
void weak_references_clear(void);

#endif
