/* Finds out whether every rank runs Weft with the same version and modes, without sending a message
 * to any rank that may lack Weft.
 *
 * Each rank publishes a fingerprint before MPI_Init synchronises the ranks, and reads the others'
 * afterwards. So all ranks see the same fingerprints, and reach the same answer.
 */
#ifndef WEFT_PMPI_BOOTSTRAP_HANDSHAKE_H
#define WEFT_PMPI_BOOTSTRAP_HANDSHAKE_H

/* Before MPI_Init. */
void handshake_publish(void);

/* Afterwards, once `world` has its rank and size. Fills in `agreed`, `agreement`, `is_leader`, `id`
 * and the local rank and size, and opens private_comm if all ranks run Weft. Without an earlier
 * handshake_publish(), `agreed` stays false. */
void handshake_finish(void);

#endif
