/* The lines of the site table that come from scontrol. */
#ifndef WEFT_CLI_CMD_SITE_TABLE_CLUSTER_H
#define WEFT_CLI_CMD_SITE_TABLE_CLUSTER_H

#include <stdbool.h>
#include <stdio.h>

#include "common/util/error.h"

struct cluster_counts {
    long partitions, nodes;
    bool has_accounting;
};

int cluster_print(FILE *out, struct cluster_counts *counts, struct errmsg *err);

#endif
