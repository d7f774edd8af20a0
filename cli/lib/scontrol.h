/* The running controller's configuration. */
#ifndef WEFT_CLI_LIB_SCONTROL_H
#define WEFT_CLI_LIB_SCONTROL_H

#include <stddef.h>

#include "common/util/error.h"

/* Copies the value that `scontrol show config` gives for `key`. Fails if it gives none. */
int scontrol_config(const char *key, char *value, size_t size, struct errmsg *err);

#endif
