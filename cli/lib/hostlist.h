/* Slurm's lists of nodes, such as "a[01-03,7]b[1-2],login". libslurm could expand them, but linking
 * it would tie the command to one release of Slurm. */
#ifndef WEFT_CLI_LIB_HOSTLIST_H
#define WEFT_CLI_LIB_HOSTLIST_H

#include "common/util/error.h"

#define HOSTLIST_MAX_HOSTS 1000000

/* `name` lasts only for the call. */
typedef int host_visitor(const char *name, void *context, struct errmsg *err);

/* Visits each name in order, and stops if `visit` fails. */
int hostlist_visit(const char *list, host_visitor *visit, void *context, struct errmsg *err);

#endif
