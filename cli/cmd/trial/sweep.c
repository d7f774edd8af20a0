#include "cli/cmd/trial/sweep.h"

#include <math.h>
#include <string.h>

#include "cli/cmd/trial/mpi_type.h"
#include "cli/cmd/trial/runs.h"
#include "cli/lib/output.h"
#include "common/util/parse.h"

#define NAME_CHARACTERS "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

static double number_of(const struct sweep_value *value)
{
    double number = NAN;
    parse_double(value->text, -1e300, 1e300, &number, NULL);
    return number;
}

static int ascending(const void *a, const void *b)
{
    return (number_of(a) > number_of(b)) - (number_of(a) < number_of(b));
}

static bool varies_ranks(const struct sweep *sweep)
{
    return strcmp(sweep->name, SWEEP_RANKS) == 0;
}

static int add_value(struct sweep *sweep, const char *text, struct errmsg *err)
{
    long ranks;
    if (sweep->count == SWEEP_MAX_VALUES)
        return error_set(err, "there are over %d values", SWEEP_MAX_VALUES);
    if (!*text)
        return error_set(err, "a value is empty");
    if (varies_ranks(sweep) && parse_long(text, 1, INT_MAX, &ranks, err) < 0)
        return -1;
    for (size_t i = 0; i < sweep->count; i++)
        if (strcmp(sweep->values[i].text, text) == 0)
            return error_set(err, "'%.64s' is given twice", text);
    sweep->values[sweep->count++].text = text;
    return 0;
}

int sweep_parse(struct sweep *sweep, const char *text, struct errmsg *err)
{
    size_t length = strspn(text, NAME_CHARACTERS);
    if (length == 0 || text[length] != '=' || !strchr(text, ','))
        return error_set(err,
                         "--vary: expected NAME=A,B,... with a variable's name or " SWEEP_RANKS);
    if (!(sweep->name = strdup(text)))
        return error_set(err, "out of memory");
    sweep->name[length] = '\0';
    bool are_numbers = true;
    for (char *rest = sweep->name + length + 1, *value; (value = strsep(&rest, ","));) {
        if (add_value(sweep, value, err) < 0)
            return error_wrap(err, "--vary");
        are_numbers &= !isnan(number_of(&sweep->values[sweep->count - 1]));
    }
    if (are_numbers)
        qsort(sweep->values, sweep->count, sizeof *sweep->values, ascending);
    return 0;
}

void sweep_clear(struct sweep *sweep)
{
    for (size_t i = 0; i < sweep->count; i++) {
        free(sweep->values[i].runs.seconds.items);
        free(sweep->values[i].joules.items);
        free(sweep->values[i].products.items);
    }
    free(sweep->name);
}

static int run_value(const struct sweep *sweep, struct trial *trial, struct sweep_value *value,
                     struct errmsg *err)
{
    if (varies_ranks(sweep))
        trial->alloc.tasks = lround(number_of(value));
    else
        setenv(sweep->name, value->text, 1);
    value->runs.joules = 0;
    int status = run_alone(trial, &trial->job, STEP_ALL_NODES, &value->runs, err);
    if (status > 0) {
        value->failure = *err;
        output_note("%s=%s is left out: %s", sweep->name, value->text, err->text);
        return 0;
    }
    if (status < 0 || !(value->runs.joules > 0))
        return status;
    double joules = value->runs.joules,
           seconds = value->runs.seconds.items[value->runs.seconds.count - 1];
    if (!vector_push(&value->joules, joules) || !vector_push(&value->products, joules * seconds))
        return error_set(err, "out of memory");
    return 0;
}

/* The values take turns, in both directions, so that a drift in speed affects them equally. A first
 * run that is not counted fills the caches of files. */
int sweep_run(struct sweep *sweep, struct trial *trial, struct errmsg *err)
{
    sweep->trial = trial;
    step_catch_signals();
    if (trial_make_directory(trial, err) < 0)
        return -1;
    struct mpi_types types = mpi_types_find();
    trial->job.mpi =
        trial->alloc.mpi ? trial->alloc.mpi : mpi_type_choose(&types, trial->job.command);
    meter_start(&trial->meter, &trial->alloc);
    struct sweep_value *last = &sweep->values[sweep->count - 1];
    int status = run_value(sweep, trial, last, err);
    last->runs.seconds.count = last->joules.count = last->products.count = 0;
    for (long round = 0; status == 0 && round < trial->runs; round++) {
        output_note("round %ld of %ld", round + 1, trial->runs);
        for (size_t i = 0; status == 0 && i < sweep->count; i++) {
            struct sweep_value *value = round % 2 ? last - i : &sweep->values[i];
            if (!*value->failure.text)
                status = run_value(sweep, trial, value, err);
        }
    }
    meter_stop(&trial->meter);
    return status;
}
