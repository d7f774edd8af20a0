/* The running controller's configuration. */
#ifndef WEFT_CLI_LIB_SCONTROL_H
#define WEFT_CLI_LIB_SCONTROL_H

#include <stdbool.h>
#include <stddef.h>

#include "common/util/error.h"

/* A dead controller fails this at once, and any other request after many seconds. */
bool scontrol_ping(void);

/* Returns the output of `scontrol show config`, which the caller frees; or NULL. Its times are in
 * seconds since the epoch. */
char *scontrol_show_config(struct errmsg *err);

/* Copies the value of `key` from that output. Returns whether it has one. */
bool scontrol_find(const char *config, const char *key, char *value, size_t size);

/* Both in one. Fails if there is no such value. */
int scontrol_config(const char *key, char *value, size_t size, struct errmsg *err);

#endif
