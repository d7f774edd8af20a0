/* The handshake through the key-value store of PMI 1 or 2, as Hydra and `srun --mpi=pmi2` provide.
 *
 * MPI talks to the launcher on the socket in PMI_FD, with a client that is usually built in and so
 * cannot be interposed. During MPI_Init, a thread relays that socket, and adds Weft's key just
 * before MPI's first barrier. Weft makes no barrier of its own, which a rank without it would miss.
 */
#ifndef WEFT_PMPI_BOOTSTRAP_PMI_HANDSHAKE_H
#define WEFT_PMPI_BOOTSTRAP_PMI_HANDSHAKE_H

#include <stdbool.h>
#include <stdint.h>

/* Before MPI_Init. Starts the relay, if the launcher has passed a socket. Returns -1 if it has and
 * that fails. */
int pmi_handshake_publish(uint64_t fingerprint);

/* After MPI_Init. Gives MPI the launcher's own socket back, and returns whether the key was added
 * before a barrier. */
bool pmi_handshake_open(void);

/* Whether `rank` has published the same fingerprint. */
bool pmi_handshake_has(int rank);

/* The launcher's name for the job, or "" if the key was not added. */
const char *pmi_handshake_job(void);

#endif
