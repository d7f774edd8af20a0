/* weft model train: fits a model to recorded runs. */
#include <string.h>

#include "cli/cmd/model/inputs.h"
#include "cli/cmd/model/verbs.h"
#include "cli/lib/args.h"
#include "cli/lib/json.h"
#include "common/io/file.h"
#include "common/util/array.h"
#include "model/criticality/weights.h"

#define LEAST_OF_EACH_LABEL 10

struct training {
    struct thresholds thresholds;
    const char *output, *examples_path;
    size_t runs, critical, early_samples;
    example_list examples;
    struct weights weights;
};

static void write_examples(FILE *out, const void *context)
{
    const example_list *examples = context;
    fputs("critical,glimpsed", out);
    for (int i = 0; i < FEATURE_COUNT; i++)
        fprintf(out, ",%s", feature_name(i));
    for (size_t n = 0; n < examples->count; n++) {
        const struct example *example = &examples->items[n];
        fprintf(out, "\n%d,%d", example->critical, example->has_early_sample);
        for (int i = 0; i < FEATURE_COUNT; i++)
            fprintf(out, ",%.7g", example->features[i]);
    }
    fputc('\n', out);
}

static int fit(struct training *training, const struct recordings *recordings, struct errmsg *err)
{
    struct study study = {recordings->runs.items, recordings->runs.count, training->thresholds};
    const example_list *examples = &training->examples;
    if (study_examples(&study, &training->examples) < 0)
        return error_set(err, "out of memory");
    training->runs = study.run_count;
    for (size_t n = 0; n < examples->count; n++) {
        training->critical += examples->items[n].critical;
        training->early_samples += examples->items[n].has_early_sample;
    }
    size_t others = examples->count - training->critical;
    if (MIN(training->critical, others) < LEAST_OF_EACH_LABEL)
        return error_set(
            err,
            "cannot train on %zu critical and %zu other phases: training requires %d of each; "
            "give every rank of a longer or less balanced run",
            training->critical, others, LEAST_OF_EACH_LABEL);
    training->weights = weights_fit(examples, 0);
    return 0;
}

static int train(struct training *training, char **paths, int count, struct errmsg *err)
{
    for (int i = 0; i < count; i++)
        if (file_refuse_same(paths[i], training->output, err) < 0 ||
            file_refuse_same(paths[i], training->examples_path, err) < 0)
            return -1;
    struct recordings recordings = {0};
    int status = recordings_load(&recordings, paths, count, err);
    if (status == 0)
        status = fit(training, &recordings, err);
    recordings_clear(&recordings);
    if (status < 0 ||
        (training->examples_path &&
         file_print(training->examples_path, write_examples, &training->examples, err) < 0))
        return -1;
    char text[WEIGHTS_MAX_BYTES];
    weights_format(&training->weights, text);
    return file_replace(training->output, text, strlen(text), err);
}

static void put_weights(json_object *object, const double *weights, int count)
{
    for (int i = 0; i < count; i++)
        json_put_number(object, feature_name(i), weights[i]);
}

static void print_json(const struct training *training)
{
    json_object *result = json_object_new_object();
    json_put_count(result, "runs", training->runs);
    json_put_count(result, "phases", training->examples.count);
    json_put_count(result, "critical", training->critical);
    json_put_count(result, "glimpsed", training->early_samples);
    put_weights(json_put_object(result, "history"), training->weights.history, HISTORY_FEATURES);
    put_weights(json_put_object(result, "glimpse"), training->weights.early_sample, FEATURE_COUNT);
    output_json(result);
}

static int run(int argc, char **argv)
{
    struct training training = {.thresholds = default_thresholds};
    bool json = false;
    const struct arg args[] = {
        {"output", "MODEL", "the file to write", .required = true, .text = &training.output},
        {"examples", "CSV", "also write each phase's features and label",
         .text = &training.examples_path},
        THRESHOLD_ARGS(training.thresholds),
        JSON_ARG(&json),
        {0},
    };
    const struct usage usage = {
        .command = "model train",
        .operands = "PHASES...",
        .about =
            "Fits a model to the runs that were recorded with WEFT_PHASES. A later run starts\n"
            "from it with WEFT_MODEL=MODEL.",
        .args = args,
        .min_operands = 1,
        .max_operands = -1,
    };
    int first = args_parse(&usage, argc, argv);

    struct errmsg err;
    int status = train(&training, argv + first, argc - first, &err);
    if (status == 0 && json)
        print_json(&training);
    else if (status == 0)
        printf("Trained on %zu labelled phases of %zu run%s: %zu critical, %zu with an early "
               "sample.\n",
               training.examples.count, training.runs, PLURAL(training.runs), training.critical,
               training.early_samples);
    free(training.examples.items);
    return status < 0 ? output_failure(&err) : STATUS_OK;
}

const struct command model_train = {"train", "fit a model to recorded runs", run};
