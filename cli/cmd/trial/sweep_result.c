/* A sweep's result, as a page and as JSON. */
#include <math.h>

#include "cli/cmd/trial/sweep.h"
#include "cli/lib/json.h"
#include "cli/lib/output.h"

static const struct {
    const char *key, *title, *unit;
} costs[COST_COUNT] = {{"seconds", "Time", "s"},
                       {"joules", "Energy", "J"},
                       {"joule_seconds", "Energy times time", "J s"}};

/* Of the values that never failed. */
struct result {
    const struct sweep *sweep;
    const struct sweep_value *values[SWEEP_MAX_VALUES];
    size_t count;
    int cost_count; /* 1 without energy */
    struct ratio means[COST_COUNT][SWEEP_MAX_VALUES];
    struct knee knees[COST_COUNT];
};

static void evaluate(const struct sweep *sweep, struct result *result)
{
    struct repeats runs[COST_COUNT][SWEEP_MAX_VALUES];
    *result = (struct result){.sweep = sweep, .cost_count = COST_COUNT};
    for (const struct sweep_value *value = sweep->values; value < sweep->values + sweep->count;
         value++) {
        if (*value->failure.text || value->runs.seconds.count == 0)
            continue;
        runs[COST_TIME][result->count] = series_repeats(&value->runs);
        runs[COST_ENERGY][result->count] =
            (struct repeats){value->joules.items, value->joules.count};
        runs[COST_PRODUCT][result->count] =
            (struct repeats){value->products.items, value->products.count};
        result->values[result->count++] = value;
        if (value->joules.count == 0)
            result->cost_count = 1;
    }
    for (int cost = 0; result->count > 0 && cost < result->cost_count; cost++) {
        result->knees[cost] = knee_find(runs[cost], result->count);
        for (size_t i = 0; i < result->count; i++)
            result->means[cost][i] = knee_mean(runs[cost], result->count, i);
    }
}

static void describe_cost(const struct result *result, int cost, struct page *page)
{
    const struct knee *knee = &result->knees[cost];
    const char *name = result->sweep->name, *smallest = result->values[knee->smallest]->text;
    struct plot_bar bars[SWEEP_MAX_VALUES];
    page_heading(page, "%s (%s)", costs[cost].title, costs[cost].unit);
    if (!knee->is_flat)
        page_notice(page, "%s=%s is the smallest value within 5%% of the best.", name, smallest);
    else if (knee->smallest == 0)
        page_notice(page, "There is no knee: the first value, %s=%s, is within 5%% of the best.",
                    name, smallest);
    else
        page_notice(page,
                    "There is no knee beyond doubt. %s=%s may be one; more --runs would tell.",
                    name, smallest);
    for (size_t i = 0; i < result->count; i++) {
        struct ratio mean = result->means[cost][i];
        bars[i] = (struct plot_bar){result->values[i]->text, mean.value, mean.low, mean.high};
    }
    page_bars(page, &(struct plot){costs[cost].title, costs[cost].unit, NULL, 0}, bars,
              result->count);
    page_table(page,
               (const char *[]){"Value", ">Mean", ">From", ">To (95%)", ">Over the best", NULL});
    for (size_t i = 0; i < result->count; i++) {
        page_cell(page, "%s", bars[i].label);
        page_cell(page, "%s", page_number(bars[i].value, 3).text);
        page_cell(page, "%s", page_number(bars[i].low, 3).text);
        page_cell(page, "%s", page_number(bars[i].high, 3).text);
        page_cell(page, "%s", page_percent(bars[i].value / bars[knee->best].value - 1).text);
    }
}

static void describe(const void *data, struct page *page)
{
    const struct result *result = data;
    const struct sweep *sweep = result->sweep;
    page_title(page, "%s at %zu values of %s", sweep->trial->job.name, sweep->count, sweep->name);
    for (int cost = 0; cost < result->cost_count; cost++)
        describe_cost(result, cost, page);
    if (result->cost_count == 1)
        page_paragraph(page, "Energy was not measured.");
    for (const struct sweep_value *value = sweep->values; value < sweep->values + sweep->count;
         value++)
        if (*value->failure.text)
            page_paragraph(page, "%s is left out: %s.", value->text, value->failure.text);
}

static void put_cost(const struct result *result, int cost, json_object *object)
{
    const struct knee *knee = &result->knees[cost];
    json_put_text(object, "best", result->values[knee->best]->text);
    json_put_text(object, "smallest", result->values[knee->smallest]->text);
    json_put_flag(object, "has_knee", !knee->is_flat);
    json_object *list = json_put_array(object, "values");
    for (size_t i = 0; i < result->count; i++) {
        json_object *entry = json_append_object(list);
        json_put_text(entry, "value", result->values[i]->text);
        json_put_count(entry, "runs", result->values[i]->runs.seconds.count);
        json_put_number(entry, "mean", result->means[cost][i].value);
        json_put_number(entry, "low", result->means[cost][i].low);
        json_put_number(entry, "high", result->means[cost][i].high);
    }
}

static json_object *summarise(const struct result *result)
{
    const struct sweep *sweep = result->sweep;
    json_object *summary = json_object_new_object();
    json_put_count(summary, "format", 1);
    json_put_text(summary, "name", sweep->name);
    for (int cost = 0; cost < result->cost_count; cost++)
        put_cost(result, cost, json_put_object(summary, costs[cost].key));
    json_object *failed = json_put_array(summary, "failed");
    for (const struct sweep_value *value = sweep->values; value < sweep->values + sweep->count;
         value++) {
        if (!*value->failure.text)
            continue;
        json_object *entry = json_append_object(failed);
        json_put_text(entry, "value", value->text);
        json_put_text(entry, "reason", value->failure.text);
    }
    return summary;
}

int sweep_present(const struct sweep *sweep, bool json, struct errmsg *err)
{
    struct result result;
    evaluate(sweep, &result);
    if (result.count == 0)
        return error_set(err, "no value of %s has a successful run", sweep->name);
    if (json)
        output_json(summarise(&result));
    else if (page_write(NULL, describe, &result, err) < 0)
        return -1;
    json_object *summary = summarise(&result);
    struct trial_path path = trial_path(sweep->trial, "sweep.json");
    int status = json_object_to_file_ext(path.text, summary, JSON_C_TO_STRING_PRETTY);
    json_object_put(summary);
    if (status < 0)
        return error_set(err, "cannot write %s", path.text);
    return page_write(trial_path(sweep->trial, "sweep.html").text, describe, &result, err);
}
