/* weft slowdown: the agent's estimator, on a file of shutter samples. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "cli/lib/args.h"
#include "cli/lib/command.h"
#include "cli/lib/json.h"
#include "common/io/table.h"
#include "common/util/array.h"
#include "common/util/vector.h"
#include "model/interference/slowdown.h"

#define MAX_SAMPLES 10000000
/* Within these, no ratio, square or sum of rates overflows. */
#define LEAST_RATE 1e-30
#define GREATEST_RATE 1e30

enum filter {
    FILTER_UNBIASED,
    FILTER_PUBLISHED
};
static const char *const filter_names[] = {"unbiased", "published", NULL};

static const struct table_column columns[] = {
    {.name = "before"}, {.name = "during"}, {.name = "after"}, {0}};

typedef VECTOR(struct shutter_sample) sample_list;

static int read_sample(struct table *table, struct shutter_sample *sample, struct errmsg *err)
{
    double *rates[] = {&sample->before, &sample->during, &sample->after};
    for (int column = 0; column < (int)ARRAY_LENGTH(rates); column++) {
        double *rate = rates[column];
        if (table_number(table, column, -DBL_MAX, DBL_MAX, rate, err) < 0)
            return -1;
        if (*rate <= 0)
            return table_refuse(table, err, "%s: %g is not above zero", columns[column].name,
                                *rate);
        if (*rate < LEAST_RATE || *rate > GREATEST_RATE)
            return table_refuse(table, err, "%s: %g is not from %g to %g", columns[column].name,
                                *rate, LEAST_RATE, GREATEST_RATE);
    }
    return 0;
}

static int append_sample(struct table *table, sample_list *list, struct errmsg *err)
{
    if (list->count == MAX_SAMPLES)
        return table_refuse(table, err, "there are over %d samples", MAX_SAMPLES);
    struct shutter_sample sample;
    if (read_sample(table, &sample, err) < 0)
        return -1;
    return vector_push(list, sample) ? 0 : table_refuse(table, err, "out of memory");
}

static int read_samples(const char *path, sample_list *list, struct errmsg *err)
{
    struct table *table = table_open(path, columns, err);
    if (!table)
        return -1;
    int status;
    while ((status = table_next(table, err)) > 0 && (status = append_sample(table, list, err)) == 0)
        continue;
    table_close(table);
    return status;
}

static void print_json(const struct slowdown *slowdown, size_t count, int filter)
{
    json_object *result = json_object_new_object();
    json_put_number(result, "degradation", slowdown->known ? slowdown->degradation : NAN);
    json_put_number(result, "low", slowdown->known ? slowdown->low : NAN);
    json_put_number(result, "high", slowdown->known ? slowdown->high : NAN);
    json_put_number(result, "confidence", SLOWDOWN_CONFIDENCE);
    json_put_count(result, "samples", count);
    json_put_count(result, "samples_used", (size_t)slowdown->samples);
    json_put_text(result, "filter", filter_names[filter]);
    json_put_text(result, "status", slowdown->known ? "estimated" : "not enough samples");
    output_json(result);
}

static void print_text(const struct slowdown *slowdown, size_t count, int filter)
{
    if (!slowdown->known) {
        printf("No estimate: not enough samples (%ld usable of %zu; %d are required)\n",
               slowdown->samples, count, SLOWDOWN_MIN_SAMPLES);
        return;
    }
    printf("Degradation: %.1f%% (%.0f%% interval: %.1f%% to %.1f%%), from %ld of %zu samples\n",
           100 * slowdown->degradation, 100 * SLOWDOWN_CONFIDENCE, 100 * slowdown->low,
           100 * slowdown->high, slowdown->samples, count);
    if (filter == FILTER_PUBLISHED)
        puts("The published filter keeps only samples that show a slowdown, and so overstates it.");
}

static int run(int argc, char **argv)
{
    int filter = FILTER_UNBIASED;
    double delta = SLOWDOWN_PUBLISHED_DELTA;
    bool json = false;
    const struct arg args[] = {
        {"filter", "NAME", "unbiased (default), or published for comparison", .choice = &filter,
         .choices = filter_names},
        {"delta", "D", "the published filter's limit on |before - after| (default 0.05)",
         .number = &delta, .min = LEAST_RATE, .max = GREATEST_RATE},
        JSON_ARG(&json),
        {0},
    };
    const struct usage usage = {
        .command = "slowdown",
        .operands = "CSV",
        .about = "Estimates what a partner costs a job. Each row gives the job's rate of progress\n"
                 "before, during and after one pause of the partner, in the order taken.",
        .args = args,
        .min_operands = 1,
        .max_operands = 1,
    };
    const char *path = argv[args_parse(&usage, argc, argv)];

    struct errmsg err;
    sample_list list = {0};
    struct slowdown slowdown = {0};
    int status = read_samples(path, &list, &err);
    if (status == 0 && filter == FILTER_PUBLISHED)
        status = slowdown_estimate_published(list.items, list.count, delta, &slowdown, &err);
    else if (status == 0)
        status = slowdown_estimate(list.items, list.count, &slowdown, &err);
    free(list.items);
    if (status < 0)
        return output_failure(&err);
    (json ? print_json : print_text)(&slowdown, list.count, filter);
    return STATUS_OK;
}

const struct command command_slowdown = {"slowdown", "estimate a slowdown from shutter samples",
                                         run};
