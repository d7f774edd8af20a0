/* The requests of PMI's wire protocol that the handshake makes, in versions 1 and 2. Each blocks
 * until the launcher answers, as MPI's own requests do. */
#ifndef WEFT_PMPI_BOOTSTRAP_PMI_WIRE_H
#define WEFT_PMPI_BOOTSTRAP_PMI_WIRE_H

#include <stdbool.h>
#include <stddef.h>

#define PMI_NAME_BYTES 257

struct pmi_wire {
    int fd;
    int version;
    char job[PMI_NAME_BYTES]; /* the name of its key-value store */
};

/* If these bytes are exactly one request for a barrier of all ranks, returns its version; else 0.
 */
int pmi_wire_barrier_version(const char *request, size_t bytes);

/* Each returns whether it succeeded. The first fills in `job`, which the next two require. */
bool pmi_wire_ask_job(struct pmi_wire *wire);
bool pmi_wire_put(const struct pmi_wire *wire, const char *key, const char *value);
bool pmi_wire_holds(const struct pmi_wire *wire, const char *key, const char *value);

/* Sends all the bytes, and raises no signal. */
bool pmi_wire_send(int fd, const char *data, size_t bytes);

#endif
