/* The applications of a replay: their names, and their speed-ups beside each other. */
#ifndef WEFT_CLI_REPLAY_CATALOGUE_H
#define WEFT_CLI_REPLAY_CATALOGUE_H

#include "common/util/error.h"
#include "model/replay/speedups.h"

struct catalogue;

/* Applications are numbered from 0, in the order of their first rows. Those that are named only as
 * partners come last. */
struct catalogue *catalogue_read(const char *path, struct errmsg *err);
void catalogue_destroy(struct catalogue *catalogue);

const struct speedups *catalogue_speedups(const struct catalogue *catalogue);
int catalogue_missing_pairs(const struct catalogue *catalogue);

/* How many applications have a measurement of their own. Only those are given to jobs. */
int catalogue_count(const struct catalogue *catalogue);
const char *catalogue_name(const struct catalogue *catalogue, int app);

/* The number of such an application, or -1. */
int catalogue_find(const struct catalogue *catalogue, const char *name);

#endif
