/* A trial's result as JSON and CSV. */
#include <math.h>

#include "cli/cmd/trial/trial.h"
#include "cli/lib/json.h"
#include "common/io/file.h"
#include "common/io/json/record.h"
#include "common/io/table.h"

static const struct record_kind trial_kind = {
    .noun = "trial", .marker = "layouts", .format = 1, .max_bytes = 1 << 28};

static void put_cell_number(FILE *out, double value)
{
    if (isfinite(value))
        fprintf(out, "%.4f", value);
    fputc(',', out);
}

static enum job_class class_of(const struct trial_result *result, const struct program *program)
{
    return program == &result->trial->job ? result->verdict.class : program->class;
}

static const char *class_cell(const struct trial_result *result, const struct program *program)
{
    enum job_class class = program ? class_of(result, program) : CLASS_UNKNOWN;
    return class == CLASS_UNKNOWN ? "" : job_class_names[class];
}

/* `partner` is NULL for an idle lane. */
static void put_row(FILE *out, const struct trial_result *result, const struct program *program,
                    const struct program *partner, const struct series *series)
{
    struct ratio speedup = program_speedup(program, series);
    if (isnan(speedup.value))
        return;
    table_write_cell(out, program->name);
    fputc(',', out);
    table_write_cell(out, partner ? partner->name : "idle");
    fputc(',', out);
    put_cell_number(out, speedup.value);
    put_cell_number(out, speedup.low);
    put_cell_number(out, speedup.high);
    fprintf(out, "%zu,%s,%s\n", series->seconds.count, class_cell(result, program),
            class_cell(result, partner));
}

static void write_speedups(FILE *out, const void *context)
{
    const struct trial_result *result = context;
    const struct trial *trial = result->trial;
    fputs("job,partner,speedup,low,high,runs,class,partner_class\n", out);
    put_row(out, result, &trial->job, NULL, &trial->job.spread);
    for (size_t i = 0; i < trial->partner_count; i++) {
        const struct program *partner = &trial->partners[i];
        put_row(out, result, &trial->job, partner, &partner->job_beside);
        put_row(out, result, partner, NULL, &partner->spread);
        put_row(out, result, partner, &trial->job, &partner->striped);
    }
}

static void put_ratio(json_object *object, const char *key, struct ratio ratio)
{
    json_object *entry = json_put_object(object, key);
    json_put_number(entry, "value", ratio.value);
    json_put_number(entry, "low", ratio.low);
    json_put_number(entry, "high", ratio.high);
}

static void put_runs(json_object *object, const char *key, const struct series *series)
{
    json_object *list = json_put_array(object, key);
    for (size_t i = 0; i < series->seconds.count; i++)
        json_object_array_add(list, output_json_number(series->seconds.items[i]));
}

static void append_row(json_object *list, const struct trial_row *row)
{
    json_object *entry = json_append_object(list);
    json_put_text(entry, "layout", row->layout);
    put_runs(entry, "seconds", row->series);
    put_ratio(entry, "speedup", row->speedup);
    put_ratio(entry, "stp", row->stp);
    json_put_number(entry, "watts", series_watts(row->series));
    json_put_number(entry, "see", row->see);
    if (!row->partner)
        return;
    json_object *partner = json_put_object(entry, "partner");
    json_put_text(partner, "name", row->partner->name);
    put_runs(partner, "seconds", &row->partner->striped);
    put_runs(partner, "compact_seconds", &row->partner->compact);
    put_ratio(partner, "speedup", row->partner_speedup);
    json_put_number(partner, "compact_watts", series_watts(&row->partner->compact));
}

static json_object *summarise(const struct trial_result *result)
{
    static const char *const layouts[] = {
        [TRIAL_COMPACT] = "compact", [TRIAL_SPREAD] = "spread", [TRIAL_STRIPE] = "stripe"};
    static const char *const fewer_ranks[] = {
        [FEWER_FASTER] = "faster", [FEWER_SLOWER] = "slower", [FEWER_UNCLEAR] = "unclear"};
    const struct trial *trial = result->trial;
    const struct trial_verdict *verdict = &result->verdict;
    json_object *summary = json_object_new_object();
    json_put_text(summary, "job", trial->job.name);
    json_put_flag(summary, "complete", trial->complete);
    json_put_count(summary, "nodes", (size_t)trial->alloc.nodes);
    json_put_count(summary, "ranks", (size_t)trial->alloc.tasks);
    json_put_text(summary, "directory", trial->directory);
    json_put_text(summary, "class", verdict->gain_band ? job_class_names[verdict->class] : NULL);
    json_put_text(summary, "gain", verdict->gain_band);
    json_put_number(summary, "pressure", verdict->pressure);
    json_put_text(summary, "advice", layouts[verdict->layout]);
    json_put_flag(summary, "advice_is_open", verdict->is_open);
    json_put_text(summary, "fewer_ranks", fewer_ranks[verdict->fewer_ranks]);
    json_object *list = json_put_array(summary, "layouts");
    for (size_t i = 0; i < result->row_count; i++)
        append_row(list, &result->rows[i]);
    return summary;
}

int trial_save(const struct trial_result *result, bool print_json, struct errmsg *err)
{
    json_object *summary = summarise(result);
    int status =
        record_save(&trial_kind, trial_path(result->trial, "trial.json").text, summary, err);
    if (print_json)
        output_json(summary);
    else
        json_object_put(summary);
    if (status < 0)
        return -1;
    return file_print(trial_path(result->trial, "speedups.csv").text, write_speedups, result, err);
}
