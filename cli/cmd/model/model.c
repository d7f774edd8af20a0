/* weft model: hands over to one of its verbs. */
#include <string.h>

#include "cli/cmd/model/verbs.h"
#include "cli/lib/output.h"

static const struct command *const verbs[] = {&model_train, &model_evaluate, &model_simulate,
                                              &model_measure, NULL};

static void print_help(FILE *out)
{
    fputs("Usage: weft model VERB [OPTION...]\n\n", out);
    for (const struct command *const *verb = verbs; *verb; verb++)
        fprintf(out, "  %-10s%s\n", (*verb)->name, (*verb)->summary);
    fputs("\nTo record a run:  WEFT_PHASES=DIRECTORY srun --slack PROGRAM\n"
          "Each verb has its own --help.\n",
          out);
}

static int run(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return STATUS_USAGE;
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
        print_help(stdout);
        return STATUS_OK;
    }
    for (const struct command *const *verb = verbs; *verb; verb++)
        if (strcmp(argv[1], (*verb)->name) == 0)
            return (*verb)->run(argc - 1, argv + 1);
    output_note("'%s' is not a verb of 'weft model'; see 'weft model --help'", argv[1]);
    return STATUS_USAGE;
}

const struct command command_model = {"model", "train and judge the prediction of critical ranks",
                                      run};
