/* Profiles as tables: what `weft profiles` exports and imports. */
#ifndef WEFT_CLI_CMD_PROFILES_EXCHANGE_H
#define WEFT_CLI_CMD_PROFILES_EXCHANGE_H

#include <stdio.h>

#include "cli/cmd/profiles/view.h"

/* The traits that were set or measured. Those that are only assumed are left blank. */
struct override exchange_known_traits(const struct profile *profile);

void exchange_write(const struct selection *selection, FILE *out);

/* Reads exported profiles, or measured speed-ups, into the empty `profiles`, without fitting them.
 * A row that names no user or size takes that of `defaults`. */
int exchange_read(const char *path, const struct profile_key *defaults, struct profiles *profiles,
                  struct errmsg *err);

#endif
