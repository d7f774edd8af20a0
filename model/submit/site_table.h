/* The site table: what job_submit.lua needs to know and cannot ask slurmctld. `weft site-table`
 * writes it, and doc/lua.md gives its format. */
#ifndef WEFT_MODEL_SUBMIT_SITE_TABLE_H
#define WEFT_MODEL_SUBMIT_SITE_TABLE_H

#include <stdint.h>

#include "model/submit/feasibility.h"

#define SITE_TABLE_HEADER "weft-site-table 1"
#define SITE_TABLE_PATH "/var/lib/weft/site-table" /* job_submit.lua has it too */
#define SITE_TABLE_MAX_BYTES ((size_t)4 << 20)

/* A node that has the generic resource of this name and a class's runs one job of the class. */
#define CLASS_RESOURCE_PREFIX "weft_"

struct site_table;

/* Returns NULL, with the line and the cause, if the text is not a whole table. */
struct site_table *site_table_parse(const char *text, struct errmsg *err);
void site_table_destroy(struct site_table *table);

const struct policy *site_table_policy(const struct site_table *table);

/* The id under which the table lists one user's application. */
uint64_t site_table_application(uint32_t uid, const char *name);

enum job_class site_table_class(const struct site_table *table, uint64_t application);

#define SITE_VIEW_MAX_PARTITIONS 32

/* The table as one request sees it. */
struct site_view {
    struct site site; /* it points into the view */
    struct partition partitions[SITE_VIEW_MAX_PARTITIONS];
    const struct site_table *table;
    const char *features, *qos; /* of the request, or NULL */
    long gpus;                  /* from job_request_node_gpus() */
};

/* Completes a view that has its last four members. `names` is the request's list of partitions, or
 * NULL for the default. Fails if the table lacks one. */
int site_view_open(struct site_view *view, const char *names, struct errmsg *err);

/* Whether every node that the request allows has the class's resource. */
bool site_view_counts_class(const struct site_view *view, enum job_class class);

#endif
