/* Finds out, without a message to any rank that may lack Weft, whether every rank runs Weft with
 * the same settings.
 *
 * Each rank signs a roll before MPI_Init has brought the ranks together, and reads it afterwards.
 * So all see the same signatures and come to the same answer.
 */
#ifndef WEFT_PMPI_BOOTSTRAP_HANDSHAKE_H
#define WEFT_PMPI_BOOTSTRAP_HANDSHAKE_H

/* Before MPI_Init. */
void handshake_publish(void);

/* Afterwards, once `world` has its rank and size. Fills in `agreed`, `speaker`, `id` and the local
 * rank and size, and opens Weft's communicator if it may. Without an offer nothing is agreed. */
void handshake_finish(void);

#endif
