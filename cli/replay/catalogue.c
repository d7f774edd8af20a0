#include "cli/replay/catalogue.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "cli/speedup_row.h"
#include "common/io/json/names.h"

#define MAX_ROWS 2000000

static const struct table_column columns[] = {
    {.name = "job"}, {.name = "partner"}, {.name = "speedup"}, {0}};

struct entry {
    struct named named;
    bool numbered;
    int number;
};

struct measurement {
    const struct entry *job, *partner;
    double speedup;
};

struct catalogue {
    struct names entries;
    VECTOR(struct measurement) measurements;
    const char *names[SPEEDUPS_MAX_APPLICATIONS];
    int numbered, measured;
    struct speedups *speedups;
    int missing_pairs;
};

static void give_number(struct catalogue *catalogue, struct entry *entry)
{
    if (entry->numbered)
        return;
    entry->numbered = true;
    entry->number = catalogue->numbered++;
    catalogue->names[entry->number] = entry->named.name;
}

/* Whether two names differ only in case, or in punctuation at the end. */
static bool are_alike(const char *a, const char *b)
{
    for (; *a && tolower((unsigned char)*a) == tolower((unsigned char)*b); a++)
        b++;
    return a[strspn(a, ".,;:")] == '\0' && b[strspn(b, ".,;:")] == '\0';
}

static int check_spelling(const struct catalogue *catalogue, size_t first_new, struct table *table,
                          struct errmsg *err)
{
    for (size_t i = first_new; i < catalogue->entries.all.count; i++) {
        const struct named *new = catalogue->entries.all.items[i];
        for (size_t k = 0; k < i; k++) {
            const struct named *old = catalogue->entries.all.items[k];
            if (are_alike(old->name, new->name))
                return table_refuse(table, err, "is '%.64s' the same as '%.64s'? Spell them %s",
                                    new->name, old->name, "alike, or clearly apart");
        }
    }
    return 0;
}

static int take_row(struct catalogue *catalogue, struct table *table, struct errmsg *err)
{
    struct speedup_row row;
    if (speedup_row_read(table, &row, err) < 0)
        return -1;
    if (isnan(row.speedup))
        return 0;
    if (catalogue->measurements.count == MAX_ROWS)
        return table_refuse(table, err, "there are more than %d rows", MAX_ROWS);
    size_t known = catalogue->entries.all.count;
    struct entry *job = names_get(&catalogue->entries, row.job, sizeof *job);
    struct entry *partner =
        row.partner ? names_get(&catalogue->entries, row.partner, sizeof *partner) : NULL;
    struct measurement measurement = {job, partner, row.speedup};
    if (!job || (row.partner && !partner) || !vector_push(&catalogue->measurements, measurement))
        return table_refuse(table, err, "out of memory");
    if (catalogue->entries.all.count > SPEEDUPS_MAX_APPLICATIONS)
        return table_refuse(table, err, "there are more than %d applications",
                            SPEEDUPS_MAX_APPLICATIONS);
    give_number(catalogue, job);
    return check_spelling(catalogue, known, table, err);
}

static int tabulate(struct catalogue *catalogue, const char *name, struct errmsg *err)
{
    catalogue->measured = catalogue->numbered;
    if (catalogue->measured == 0)
        return error_set(err, "%s: there are no speed-ups in it", name);
    for (size_t i = 0; i < catalogue->entries.all.count; i++)
        give_number(catalogue, catalogue->entries.all.items[i]);
    if (!(catalogue->speedups = speedups_create(catalogue->numbered)))
        return error_set(err, "cannot read %s: out of memory", name);
    for (size_t i = 0; i < catalogue->measurements.count; i++) {
        const struct measurement *row = &catalogue->measurements.items[i];
        speedups_add(catalogue->speedups, row->job->number,
                     row->partner ? row->partner->number : SPEEDUPS_IDLE, row->speedup);
    }
    catalogue->missing_pairs = speedups_complete(catalogue->speedups);
    return 0;
}

static int fill(struct catalogue *catalogue, const char *path, struct errmsg *err)
{
    struct table *table = table_open(path, columns, err);
    if (!table)
        return -1;
    int status;
    while ((status = table_next(table, err)) > 0 && (status = take_row(catalogue, table, err)) == 0)
        continue;
    if (status == 0)
        status = tabulate(catalogue, table_name(table), err);
    table_close(table);
    return status;
}

struct catalogue *catalogue_read(const char *path, struct errmsg *err)
{
    struct catalogue *catalogue = calloc(1, sizeof *catalogue);
    if (!catalogue)
        error_format(err, "cannot read %s: out of memory", path);
    else if (fill(catalogue, path, err) == 0)
        return catalogue;
    catalogue_destroy(catalogue);
    return NULL;
}

void catalogue_destroy(struct catalogue *catalogue)
{
    if (!catalogue)
        return;
    names_clear(&catalogue->entries);
    free(catalogue->measurements.items);
    speedups_destroy(catalogue->speedups);
    free(catalogue);
}

const struct speedups *catalogue_speedups(const struct catalogue *catalogue)
{
    return catalogue->speedups;
}

int catalogue_missing_pairs(const struct catalogue *catalogue)
{
    return catalogue->missing_pairs;
}

int catalogue_count(const struct catalogue *catalogue)
{
    return catalogue->measured;
}

const char *catalogue_name(const struct catalogue *catalogue, int app)
{
    return catalogue->names[app];
}

int catalogue_find(const struct catalogue *catalogue, const char *name)
{
    for (int app = 0; app < catalogue->measured; app++)
        if (strcmp(catalogue->names[app], name) == 0)
            return app;
    return -1;
}
