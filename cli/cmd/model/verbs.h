/* The verbs of `weft model`.  */
#ifndef WEFT_CLI_CMD_MODEL_VERBS_H
#define WEFT_CLI_CMD_MODEL_VERBS_H

#include "cli/lib/command.h"

extern const struct command model_train, model_evaluate, model_simulate, model_measure;

#endif
