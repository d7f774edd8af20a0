/* The plugin inside srun, sbatch and salloc. */
#ifndef WEFT_SPANK_CLIENT_H
#define WEFT_SPANK_CLIENT_H

#include "common/job/request.h"

/* Before options are read: drops what was inherited from an enclosing job or step. */
void client_start(void);

/* After each option: shows the cli_filter plugin what has been given so far. */
void client_note_given(const struct request *given);

/* After the options of one job component were read: checks them, and sends them on. */
int client_submit(const struct request *given, struct errmsg *err);

#endif
