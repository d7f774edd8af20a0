/* weft model evaluate: scores predictions on runs that the model has not seen. */
#include "cli/cmd/model/inputs.h"
#include "cli/cmd/model/verbs.h"
#include "cli/lib/args.h"
#include "cli/lib/json.h"
#include "cli/lib/page/page.h"
#include "common/util/array.h"

/* Features that matter less appear only in JSON. */
#define LEAST_IMPORTANCE 0.0005

struct scores {
    struct evaluation evaluation;
    size_t runs;
    bool model_given;
    int ranking[FEATURE_COUNT - 1]; /* without the bias */
};

static int compare_importance(const void *a, const void *b, void *context)
{
    const double *importance = context;
    int left = *(const int *)a, right = *(const int *)b;
    if (importance[left] != importance[right])
        return importance[left] > importance[right] ? -1 : 1;
    return left - right;
}

static void put_score(json_object *result, const char *key, const struct score *score)
{
    json_object *object = json_put_object(result, key);
    json_put_number(object, "false_positive_rate", score_false_positive_rate(score));
    json_put_number(object, "false_negative_rate", score_false_negative_rate(score));
    json_put_number(object, "coverage", score_coverage(score));
    for (int i = 0; i < OUTCOME_COUNT; i++)
        json_put_count(object, outcome_names[i], (size_t)score->counts[i]);
}

static void print_json(const void *data)
{
    const struct scores *scores = data;
    const struct evaluation *evaluation = &scores->evaluation;
    json_object *result = json_object_new_object();
    json_put_count(result, "runs", scores->runs);
    json_put_count(result, "phases", (size_t)score_phases(&evaluation->online));
    if (evaluation->has_trained)
        put_score(result, "trained", &evaluation->trained);
    else
        json_put_text(result, "trained", NULL);
    put_score(result, "online", &evaluation->online);
    put_score(result, "last_collective", &evaluation->last_collective);
    json_object *features = json_put_array(result, "features");
    for (size_t i = 0; evaluation->has_trained && i < ARRAY_LENGTH(scores->ranking); i++) {
        json_object *feature = json_append_object(features);
        json_put_text(feature, "name", feature_name(scores->ranking[i]));
        json_put_number(feature, "importance", evaluation->importance[scores->ranking[i]]);
    }
    output_json(result);
}

static void add_row(struct page *page, const char *name, const struct score *score)
{
    page_cell(page, "%s", name);
    page_cell(page, "%s", page_percent(score_false_positive_rate(score)).text);
    page_cell(page, "%s", page_percent(score_false_negative_rate(score)).text);
    page_cell(page, "%s", page_percent(score_coverage(score)).text);
}

static void describe(const void *data, struct page *page)
{
    const struct scores *scores = data;
    const struct evaluation *evaluation = &scores->evaluation;
    page_title(page, "Predictions of criticality");
    page_paragraph(page, "%.0f labelled phases of %zu recorded run%s.",
                   score_phases(&evaluation->online), scores->runs, PLURAL(scores->runs));
    page_table(page, (const char *const[]){"Predictor", ">False positives", ">False negatives",
                                           ">Answers", NULL});
    if (evaluation->has_trained)
        add_row(page, scores->model_given ? "from the given model" : "trained on other runs",
                &evaluation->trained);
    add_row(page, "learning in the run", &evaluation->online);
    add_row(page, "last collective", &evaluation->last_collective);
    if (!evaluation->has_trained) {
        page_notice(page, "Evaluating a trained model and ranking the features requires several "
                          "runs, or --model.");
        return;
    }
    page_heading(page, "Features");
    page_table(page, (const char *const[]){"Feature", ">Log-loss added without it", NULL});
    for (size_t i = 0; i < ARRAY_LENGTH(scores->ranking); i++) {
        double importance = evaluation->importance[scores->ranking[i]];
        if (i > 0 && importance < LEAST_IMPORTANCE)
            break;
        page_cell(page, "%s", feature_name(scores->ranking[i]));
        page_cell(page, "%.4f", importance);
    }
}

static int evaluate(const struct study *study, const struct weights *given, struct scores *scores,
                    struct errmsg *err)
{
    if (study_evaluate(study, given, &scores->evaluation) < 0)
        return error_set(err, "out of memory");
    if (score_phases(&scores->evaluation.online) == 0)
        return error_set(err, "no phase has enough imbalance for a label; see --imbalance-ms");
    scores->runs = study->run_count;
    scores->model_given = given;
    for (size_t i = 0; i < ARRAY_LENGTH(scores->ranking); i++)
        scores->ranking[i] = FEATURE_BIAS + 1 + (int)i;
    qsort_r(scores->ranking, ARRAY_LENGTH(scores->ranking), sizeof(int), compare_importance,
            scores->evaluation.importance);
    return 0;
}

static int run(int argc, char **argv)
{
    struct thresholds thresholds = default_thresholds;
    const char *model_path = NULL;
    struct page_options output = {0};
    const struct arg args[] = {
        {"model", "MODEL", "evaluate this model, trained on other runs", .text = &model_path},
        THRESHOLD_ARGS(thresholds),
        JSON_ARG(&output.json),
        {0},
    };
    const struct usage usage = {
        .command = "model evaluate",
        .operands = "PHASES...",
        .about =
            "Replays the runs that were recorded with WEFT_PHASES, each with a model that was\n"
            "trained without it, and scores the predictions.",
        .args = args,
        .min_operands = 1,
        .max_operands = -1,
    };
    int first = args_parse(&usage, argc, argv);

    struct errmsg err;
    struct weights given;
    struct recordings recordings = {0};
    struct scores scores;
    int status = model_path ? weights_load(model_path, &given, &err) : 0;
    if (status == 0)
        status = recordings_load(&recordings, argv + first, argc - first, &err);
    if (status == 0)
        status = evaluate(&(struct study){recordings.runs.items, recordings.runs.count, thresholds},
                          model_path ? &given : NULL, &scores, &err);
    recordings_clear(&recordings);
    if (status == 0)
        status = page_present(output, describe, print_json, &scores, &err);
    return status < 0 ? output_failure(&err) : STATUS_OK;
}

const struct command model_evaluate = {"evaluate", "score predictions on runs that are held out",
                                       run};
