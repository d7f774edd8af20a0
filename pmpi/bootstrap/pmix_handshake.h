/* The handshake through PMIx's key-value store.
 *
 * A second PMIx client in the process, perhaps of another version, could disturb MPI's, so Weft
 * uses the client that MPI has loaded. It adds its key when MPI commits its own, or at the
 * latest when MPI has all data collected. It reads other ranks' keys only after that collection.
 */
#ifndef WEFT_PMPI_BOOTSTRAP_PMIX_HANDSHAKE_H
#define WEFT_PMPI_BOOTSTRAP_PMIX_HANDSHAKE_H

#include <stdbool.h>
#include <stdint.h>

/* Before MPI_Init. */
void pmix_handshake_publish(uint64_t fingerprint);

/* After MPI_Init. Whether MPI has had every rank's keys collected on this node. */
bool pmix_handshake_open(void);

/* Whether `rank` has published the same fingerprint. */
bool pmix_handshake_has(int rank);

#endif
