/* The applications of a replay: their names, and their speed-ups beside each other. */
#ifndef WEFT_CLI_CMD_REPLAY_APP_TABLE_H
#define WEFT_CLI_CMD_REPLAY_APP_TABLE_H

#include "common/util/error.h"
#include "model/replay/speedups.h"

struct app_table;

/* Applications are numbered from 0, in the order of their first rows. Those that are named only as
 * partners come last. */
struct app_table *app_table_read(const char *path, struct errmsg *err);
void app_table_destroy(struct app_table *apps);

const struct speedups *app_table_speedups(const struct app_table *apps);
int app_table_missing_pairs(const struct app_table *apps);

/* How many applications have a measurement of their own. Only those are given to jobs. */
int app_table_count(const struct app_table *apps);
const char *app_table_name(const struct app_table *apps, int app);

/* The number of such an application, or -1. */
int app_table_find(const struct app_table *apps, const char *name);

#endif
