/* weft model: runs one of its verbs. */
#include <stddef.h>

#include "cli/cmd/model/verbs.h"

static const struct command *const verbs[] = {&model_train, &model_evaluate, &model_simulate,
                                              &model_measure, NULL};

static int run(int argc, char **argv)
{
    static const struct command_table table = {
        "weft model", "VERB",
        "To record a run:  WEFT_PHASES=DIRECTORY srun --slack PROGRAM\n"
        "Each verb has its own --help.",
        verbs};
    return command_table_run(&table, argc, argv);
}

const struct command command_model = {"model",
                                      "train and evaluate the prediction of critical ranks", run};
