/* The site's own history and nodes, from sacct and sinfo. Neither needs any part of Weft. */
#ifndef WEFT_CLI_CMD_REPLAY_SITE_H
#define WEFT_CLI_CMD_REPLAY_SITE_H

#include "common/util/error.h"

struct site_history {
    char partition[128];
    long nodes, cpus_per_node;
    double work_share; /* of all partitions' CPU time */
    char path[32];     /* of a trace in memory, which lasts until the command ends */
};

/* Reads the jobs that ended in the last `days`. If `partition` is NULL, it takes the one that has
 * used the most CPU time. */
int site_history_read(struct site_history *history, const char *partition, long days,
                      struct errmsg *err);

#endif
