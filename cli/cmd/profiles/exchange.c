#include "cli/cmd/profiles/exchange.h"

#include <math.h>
#include <string.h>
#include <time.h>

#include "cli/cmd/profiles/user.h"
#include "cli/lib/speedup/speedup_row.h"
#include "common/util/array.h"
#include "common/util/parse.h"

#define FORMAT 1
#define MAX_ROWS 2000000

enum column {
    FORMAT_NUMBER = SPEEDUP_COLUMNS,
    USER,
    SIZE,
    CLASS,
    PARTNER_SIZE,
    PARTNER_CLASS,
    PINNED,
    GAIN,
    SENSITIVITY,
    PRESSURE
};

static const struct table_column columns[] = {
    [COLUMN_JOB] = {.name = "job"},
    [COLUMN_PARTNER] = {"partner", .optional = true},
    [COLUMN_SPEEDUP] = {"speedup", .optional = true},
    [FORMAT_NUMBER] = {"format", .optional = true},
    [USER] = {"user", .optional = true},
    [SIZE] = {"size", .optional = true},
    [CLASS] = {"class", .optional = true},
    [PARTNER_SIZE] = {"partner_size", .optional = true},
    [PARTNER_CLASS] = {"partner_class", .optional = true},
    [PINNED] = {"pinned", .optional = true},
    [GAIN] = {"gain", .optional = true},
    [SENSITIVITY] = {"sensitivity", .optional = true},
    [PRESSURE] = {"pressure", .optional = true},
    {0},
};

/* Export */

static double known_value(const struct estimate *estimate, double given, double min, double max)
{
    if (estimate->source != SOURCE_SPREAD && estimate->source != SOURCE_PAIRINGS)
        return given;
    return fmin(fmax(estimate->value, min), max);
}

struct override exchange_known_traits(const struct profile *profile)
{
    const struct override *given = &profile->override;
    const struct traits *traits = &profile->traits;
    if (given->pinned)
        return *given;
    return (struct override){false, traits->class,
                             known_value(&traits->gain, given->gain, SPEEDUP_MIN, SPEEDUP_MAX),
                             known_value(&traits->sensitivity, given->sensitivity, 0, TRAIT_MAX),
                             known_value(&traits->pressure, given->pressure, 0, TRAIT_MAX)};
}

static void write_number(FILE *out, double value)
{
    if (isnan(value))
        putc(',', out);
    else
        fprintf(out, ",%.4f", value);
}

void exchange_write(const struct selection *selection, FILE *out)
{
    fputs("format,job,user,size,class,pinned,gain,sensitivity,pressure\n", out);
    for (size_t i = 0; i < selection->chosen.count; i++) {
        const struct profile_key *key = &selection->chosen.items[i]->key;
        struct override override = exchange_known_traits(selection->chosen.items[i]);
        fprintf(out, "%d,", FORMAT);
        table_write_cell(out, key->name);
        putc(',', out);
        table_write_cell(out, user_name(key->uid).text);
        fprintf(out, key->size == PROFILE_ANY_SIZE ? "," ANY_TEXT : ",%u", key->size);
        fprintf(out, ",%s,%s", job_class_names[override.class], override.pinned ? "yes" : "no");
        write_number(out, override.gain);
        write_number(out, override.sensitivity);
        write_number(out, override.pressure);
        putc('\n', out);
    }
}

/* Import. If a cell is missing, its reader does not change the value. */

static int read_user(struct table *table, uint32_t *uid, struct errmsg *err)
{
    struct errmsg cause;
    if (*table_text(table, USER) && user_parse(table_text(table, USER), uid, &cause) < 0)
        return table_refuse(table, err, "%s", cause.text);
    return 0;
}

static int read_size(struct table *table, enum column column, uint32_t *size, struct errmsg *err)
{
    long value = *size;
    if (strcmp(table_text(table, column), ANY_TEXT) == 0)
        value = PROFILE_ANY_SIZE;
    else if (!table_is_missing(table, column) &&
             table_whole(table, column, 1, UINT32_MAX, &value, err) < 0)
        return -1;
    *size = (uint32_t)value;
    return 0;
}

static int read_class(struct table *table, enum column column, enum job_class *class,
                      struct errmsg *err)
{
    int index = (int)*class;
    struct errmsg cause;
    if (!table_is_missing(table, column) &&
        parse_choice(table_text(table, column), job_class_names, &index, &cause) < 0)
        return table_refuse(table, err, "column %s: %s", columns[column].name, cause.text);
    *class = index;
    return 0;
}

static int read_trait(struct table *table, enum column column, double min, double max,
                      double *value, struct errmsg *err)
{
    return table_is_missing(table, column) ? 0 : table_number(table, column, min, max, value, err);
}

static int read_override(struct table *table, struct override *override, struct errmsg *err)
{
    struct errmsg cause;
    if (!table_is_missing(table, PINNED) &&
        parse_bool(table_text(table, PINNED), &override->pinned, &cause) < 0)
        return table_refuse(table, err, "column pinned: %s", cause.text);
    if (read_class(table, CLASS, &override->class, err) < 0 ||
        read_trait(table, GAIN, SPEEDUP_MIN, SPEEDUP_MAX, &override->gain, err) < 0 ||
        read_trait(table, SENSITIVITY, 0, TRAIT_MAX, &override->sensitivity, err) < 0)
        return -1;
    return read_trait(table, PRESSURE, 0, TRAIT_MAX, &override->pressure, err);
}

static struct override current_override(const struct profiles *profiles,
                                        const struct profile_key *key)
{
    const struct profile *profile = profiles_find(profiles, profile_key_id(key));
    return profile ? profile->override : override_blank();
}

static int refuse_as_full(const struct table *table, struct errmsg *err)
{
    return table_refuse(table, err, "there are more than %d profiles", PROFILES_MAX);
}

static int import_speedup(struct table *table, const struct profile_key *key,
                          struct profiles *profiles, struct errmsg *err)
{
    struct speedup_row row;
    if (speedup_row_read(table, &row, err) < 0)
        return -1;
    if (isnan(row.speedup))
        return 0;
    struct profile_key partner =
        profile_key_make(key->uid, row.partner ? row.partner : "", key->size);
    if (row.partner) {
        if (read_size(table, PARTNER_SIZE, &partner.size, err) < 0)
            return -1;
        struct override override = current_override(profiles, &partner);
        if (read_class(table, PARTNER_CLASS, &override.class, err) < 0)
            return -1;
        if (profiles_set_override(profiles, &partner, &override) < 0)
            return refuse_as_full(table, err);
    }
    struct run run =
        run_of_speedup(time(NULL), row.partner ? profile_key_id(&partner) : 0, row.speedup);
    return profiles_add_run(profiles, key, &run) < 0 ? refuse_as_full(table, err) : 0;
}

static int import_row(struct table *table, const struct profile_key *defaults,
                      struct profiles *profiles, struct errmsg *err)
{
    long format = FORMAT;
    if (!table_is_missing(table, FORMAT_NUMBER) &&
        table_whole(table, FORMAT_NUMBER, 1, INT32_MAX, &format, err) < 0)
        return -1;
    if (format != FORMAT)
        return table_refuse(table, err, "it has format %ld, and this Weft reads only %d", format,
                            FORMAT);
    struct profile_key key =
        profile_key_make(defaults->uid, table_text(table, COLUMN_JOB), defaults->size);
    if (!*key.name)
        return table_refuse(table, err, "the job has no name");
    if (read_user(table, &key.uid, err) < 0 || read_size(table, SIZE, &key.size, err) < 0)
        return -1;

    bool measured = table_has_column(table, COLUMN_SPEEDUP);
    if (!measured && profiles_find(profiles, profile_key_id(&key)))
        return table_refuse(table, err, "'%s' appears twice for this user and size", key.name);
    struct override override = current_override(profiles, &key);
    if (read_override(table, &override, err) < 0)
        return -1;
    if (profiles_set_override(profiles, &key, &override) < 0)
        return refuse_as_full(table, err);
    return measured ? import_speedup(table, &key, profiles, err) : 0;
}

static int check_columns(const struct table *table, struct errmsg *err)
{
    if (table_has_column(table, COLUMN_PARTNER) != table_has_column(table, COLUMN_SPEEDUP))
        return table_refuse(table, err, "the columns partner and speedup require each other");
    static const int informative[] = {COLUMN_SPEEDUP, CLASS, GAIN, SENSITIVITY, PRESSURE};
    for (size_t i = 0; i < ARRAY_LENGTH(informative); i++)
        if (table_has_column(table, informative[i]))
            return 0;
    return table_refuse(table, err, "expected the columns partner and speedup, or any of %s",
                        "class, gain, sensitivity and pressure");
}

int exchange_read(const char *path, const struct profile_key *defaults, struct profiles *profiles,
                  struct errmsg *err)
{
    struct table *table = table_open(path, columns, err);
    if (!table)
        return -1;
    int status = check_columns(table, err);
    for (long rows = 0; status == 0 && (status = table_next(table, err)) > 0; rows++)
        status = rows < MAX_ROWS
                     ? import_row(table, defaults, profiles, err)
                     : table_refuse(table, err, "there are more than %d rows", MAX_ROWS);
    table_close(table);
    return status;
}
