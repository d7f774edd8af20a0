/* The applications of a replay: their names, and their speed-ups beside each other. */
#ifndef WEFT_CLI_CMD_REPLAY_APP_TABLE_H
#define WEFT_CLI_CMD_REPLAY_APP_TABLE_H

#include "cli/lib/speedup/speedup_row.h"
#include "common/io/json/names.h"
#include "common/util/error.h"
#include "model/replay/speedups.h"

struct app_measurement {
    const struct app_entry *job, *partner;
    double speedup;
};

/* Applications are numbered from 0, in the order of their first rows. Those that are named only as
 * partners come last. All zero is empty. */
struct app_table {
    int count; /* of those with a measurement of their own; only they are given to jobs */
    const char *names[SPEEDUPS_MAX_APPLICATIONS];
    struct speedups *speedups;
    int missing_pairs;

    struct names entries; /* of struct app_entry */
    VECTOR(struct app_measurement) measurements;
    int numbered;
};

/* Call app_table_clear() even after a failure. */
int app_table_read(struct app_table *apps, const char *path, struct errmsg *err);

/* The same from rows in memory, whose last has a NULL `job`. */
int app_table_fill(struct app_table *apps, const struct speedup_row *rows, struct errmsg *err);
void app_table_clear(struct app_table *apps);

/* The number of an application that has a measurement of its own, or -1. */
int app_table_find(const struct app_table *apps, const char *name);

#endif
