#include "cli/cmd/replay/app_table.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#define MAX_ROWS 2000000

static const struct table_column columns[] = {
    {.name = "job"}, {.name = "partner"}, {.name = "speedup"}, {0}};

struct app_entry {
    struct named named;
    bool numbered;
    int number;
};

static void assign_number(struct app_table *apps, struct app_entry *entry)
{
    if (entry->numbered)
        return;
    entry->numbered = true;
    entry->number = apps->numbered++;
    apps->names[entry->number] = entry->named.name;
}

/* Whether two names differ only in case, or in punctuation at the end. */
static bool are_alike(const char *a, const char *b)
{
    for (; *a && tolower((unsigned char)*a) == tolower((unsigned char)*b); a++)
        b++;
    return a[strspn(a, ".,;:")] == '\0' && b[strspn(b, ".,;:")] == '\0';
}

static int check_spelling(const struct app_table *apps, size_t first_new, struct table *table,
                          struct errmsg *err)
{
    for (size_t i = first_new; i < apps->entries.all.count; i++) {
        const struct named *new = apps->entries.all.items[i];
        for (size_t k = 0; k < i; k++) {
            const struct named *old = apps->entries.all.items[k];
            if (are_alike(old->name, new->name))
                return table_refuse(table, err,
                                    "'%.64s' and '%.64s' differ only in case or punctuation; use "
                                    "one spelling, or distinct names",
                                    new->name, old->name);
        }
    }
    return 0;
}

static bool add_measurement(struct app_table *apps, const struct speedup_row *row)
{
    struct app_entry *job = names_get(&apps->entries, row->job, sizeof *job);
    struct app_entry *partner =
        row->partner ? names_get(&apps->entries, row->partner, sizeof *partner) : NULL;
    struct app_measurement measurement = {job, partner, row->speedup};
    if (!job || (row->partner && !partner) || !vector_push(&apps->measurements, measurement))
        return false;
    if (apps->numbered < SPEEDUPS_MAX_APPLICATIONS)
        assign_number(apps, job);
    return true;
}

static int add_row(struct app_table *apps, struct table *table, struct errmsg *err)
{
    struct speedup_row row;
    if (speedup_row_read(table, &row, err) < 0)
        return -1;
    if (isnan(row.speedup))
        return 0;
    if (apps->measurements.count == MAX_ROWS)
        return table_refuse(table, err, "there are more than %d rows", MAX_ROWS);
    size_t known = apps->entries.all.count;
    if (!add_measurement(apps, &row))
        return table_refuse(table, err, "out of memory");
    if (apps->entries.all.count > SPEEDUPS_MAX_APPLICATIONS)
        return table_refuse(table, err, "there are more than %d applications",
                            SPEEDUPS_MAX_APPLICATIONS);
    return check_spelling(apps, known, table, err);
}

static int tabulate(struct app_table *apps, const char *name, struct errmsg *err)
{
    apps->count = apps->numbered;
    if (apps->count == 0)
        return error_set(err, "%s: there are no speed-ups in the table", name);
    for (size_t i = 0; i < apps->entries.all.count; i++)
        assign_number(apps, apps->entries.all.items[i]);
    if (!(apps->speedups = speedups_create(apps->numbered)))
        return error_set(err, "cannot read %s: out of memory", name);
    for (size_t i = 0; i < apps->measurements.count; i++) {
        const struct app_measurement *row = &apps->measurements.items[i];
        speedups_add(apps->speedups, row->job->number,
                     row->partner ? row->partner->number : SPEEDUPS_IDLE, row->speedup);
    }
    apps->missing_pairs = speedups_complete(apps->speedups);
    return 0;
}

int app_table_read(struct app_table *apps, const char *path, struct errmsg *err)
{
    struct table *table = table_open(path, columns, err);
    if (!table)
        return -1;
    int status;
    while ((status = table_next(table, err)) > 0 && (status = add_row(apps, table, err)) == 0)
        continue;
    if (status == 0)
        status = tabulate(apps, table_name(table), err);
    table_close(table);
    return status;
}

int app_table_fill(struct app_table *apps, const struct speedup_row *rows, struct errmsg *err)
{
    for (; rows->job; rows++)
        if (!add_measurement(apps, rows))
            return error_set(err, "out of memory");
    return tabulate(apps, "the table", err);
}

void app_table_clear(struct app_table *apps)
{
    names_clear(&apps->entries);
    free(apps->measurements.items);
    speedups_destroy(apps->speedups);
}

int app_table_find(const struct app_table *apps, const char *name)
{
    for (int app = 0; app < apps->count; app++)
        if (strcmp(apps->names[app], name) == 0)
            return app;
    return -1;
}
