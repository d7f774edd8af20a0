/* The handshake through PMIx's key-value store.
 *
 * A second PMIx client in the process, perhaps of another version, could disturb MPI's, so Weft
 * uses the client that MPI has loaded. It adds its key when MPI commits its own, and reads the
 * other ranks' keys only if MPI has had all data collected.
 */
#ifndef WEFT_PMPI_BOOTSTRAP_PMIX_HANDSHAKE_H
#define WEFT_PMPI_BOOTSTRAP_PMIX_HANDSHAKE_H

#include <stdbool.h>
#include <stdint.h>

/* Before MPI_Init. The fingerprint is added to the store when MPI commits its own keys. */
void pmix_handshake_publish(uint64_t fingerprint);

/* Whether MPI has had every rank's keys collected on this node. If so, sets the local rank and size
 * in `world`. */
bool pmix_handshake_open(void);

/* Whether `rank` has published the same fingerprint. */
bool pmix_handshake_has(int rank);

/* Lists the ranks on this node, and returns their number; or 0 if PMIx does not know them or they
 * exceed `capacity`. */
int pmix_handshake_neighbours(int *ranks, int capacity);

#endif
