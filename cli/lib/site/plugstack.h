/* Weft's line in plugstack.conf. */
#ifndef WEFT_CLI_LIB_SITE_PLUGSTACK_H
#define WEFT_CLI_LIB_SITE_PLUGSTACK_H

#include "cli/lib/site/conf.h"
#include "node/config/node_config.h"

/* `config` points into `words`, so do not copy it. */
struct plugstack {
    struct conf_text path;   /* of plugstack.conf */
    struct conf_text line;   /* Weft's first; empty if it has none */
    struct conf_text plugin; /* as written there */
    int line_count;
    struct node_config config;
    struct conf_text words;
};

/* A missing file has no line. After a failure, the rest is as far as it could be read. */
int plugstack_read(struct plugstack *stack, const struct conf *slurm, const char *slurm_path,
                   struct errmsg *err);

#endif
