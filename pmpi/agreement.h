/* Finds out, without a message to any rank that may lack Weft, whether every rank runs Weft with
 * the same settings.
 *
 * Each rank signs a roll before MPI_Init has brought the ranks together, and reads it afterwards.
 * So all see the same signatures and come to the same answer.
 */
#ifndef WEFT_PMPI_AGREEMENT_H
#define WEFT_PMPI_AGREEMENT_H

#include <stdbool.h>
#include <stdint.h>

/* Before MPI_Init. */
void agreement_offer(void);

/* Afterwards, once `world` has its rank and size. Fills in `agreed`, `speaker`, `id` and the local
 * rank and size, and opens Weft's communicator if it may. Without an offer nothing is agreed. */
void agreement_reach(void);

/* "pmix", "node", "alone" or "none". */
const char *agreement_name(void);

/* The rest is between agreement.c and the two kinds of roll. */

/* PMIx's key-value store, through the very client that MPI uses. */
void pmix_roll_sign(uint64_t settings);
/* Whether MPI has had every rank's data brought here. If so, sets the local rank and size. */
bool pmix_roll_open(void);
bool pmix_roll_has(int rank);
/* Lists the ranks on this node, and returns how many; or 0 if PMIx does not say, or room is short.
 */
int pmix_roll_neighbours(int *ranks, int room);

/* Names in the node's abstract socket namespace, which vanish with their process. */
void node_roll_sign(uint64_t settings);
bool node_roll_has(int rank);
void node_roll_close(void);

/* The same for all of a world's ranks on this node, and for no other running process. */
uint64_t node_roll_launch(void);

#endif
