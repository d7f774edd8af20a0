/* Finds out whether every rank runs Weft with the same version and modes, without sending a message
 * to any rank that may lack Weft.
 *
 * Each rank publishes a fingerprint before MPI_Init synchronises the ranks. Afterwards it looks up
 * only its neighbours in a tree: first on its own node, and then in the launcher's key-value store.
 * Both ends of an edge get the same answer. The ranks then vote along the edges that they found.
 */
#ifndef WEFT_PMPI_BOOTSTRAP_HANDSHAKE_H
#define WEFT_PMPI_BOOTSTRAP_HANDSHAKE_H

/* Before MPI_Init, once `world` has its modes and host. */
void handshake_publish(void);

/* If MPI_Init has failed. */
void handshake_abandon(void);

/* After MPI_Init, once `world` has its rank and size. Fills in `agreed`, `agreement`, `is_leader`,
 * `id` and the rank's place on its node, and opens private_comm if all ranks run Weft. Without an
 * earlier handshake_publish(), `agreed` stays false. */
void handshake_finish(void);

#endif
