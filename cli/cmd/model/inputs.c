#include "cli/cmd/model/inputs.h"

#include <dirent.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include "common/io/file.h"
#include "common/io/table.h"
#include "model/criticality/columns.h"
#include "model/criticality/weights.h"

#define MAX_PHASES 4000000
#define MAX_RANKS_IN_RUN 16384
/* About 100 days; a table's whole numbers are exact up to here. */
#define MAX_VALUE (1L << 53)

enum {
    FORMAT,
    RUN,
    RANK,
    SITE,
    FIRST_MEMBER
};

#define COLUMN(title, member)                                                                      \
    {.name = (title),                                                                              \
     .optional =                                                                                   \
         offsetof(struct phase, member) == offsetof(struct phase, early_sample.kernel_ns)},
static const struct table_column columns[] = {{.name = "format"},
                                              {.name = "run"},
                                              {.name = "rank"},
                                              {.name = "site"},
                                              EACH_PHASE_COLUMN(COLUMN){0}};

static int read_row(struct table *table, struct recorded_phase *row, struct errmsg *err)
{
    long keys[FIRST_MEMBER], value;
    for (int column = 0; column < FIRST_MEMBER; column++) {
        if (table_whole(table, column, column == FORMAT, UINT32_MAX, &keys[column], err) < 0)
            return -1;
        if (keys[FORMAT] > PHASES_FORMAT)
            return table_refuse(table, err, "it has format %ld, and this Weft reads up to %d",
                                keys[FORMAT], PHASES_FORMAT);
    }
    *row = (struct recorded_phase){.run = (uint32_t)keys[RUN],
                                   .rank = (uint32_t)keys[RANK],
                                   .phase.site = (uint64_t)keys[SITE]};
#define ADDRESS(title, member) &row->phase.member,
    int64_t *members[] = {EACH_PHASE_COLUMN(ADDRESS) NULL};
    for (int i = 0; members[i] && (keys[FORMAT] > 1 || i < PHASE_COLUMNS_OF_FORMAT_1); i++) {
        if (table_whole(table, FIRST_MEMBER + i, 0, MAX_VALUE, &value, err) < 0)
            return -1;
        *members[i] = value;
    }
    if (row->phase.release_ns < row->phase.arrival_ns)
        return table_refuse(table, err, "release_ns is before arrival_ns");
    return 0;
}

static int load_file(struct recordings *recordings, const char *path, struct errmsg *err)
{
    struct table *table = table_open(path, columns, err);
    if (!table)
        return -1;
    int status;
    struct recorded_phase row;
    while ((status = table_next(table, err)) > 0 && (status = read_row(table, &row, err)) == 0) {
        if (recordings->phases.count == MAX_PHASES)
            status = table_refuse(table, err, "there are over %d phases in all; give fewer ranks",
                                  MAX_PHASES);
        else if (!vector_push(&recordings->phases, row))
            status = table_refuse(table, err, "out of memory");
        if (status < 0)
            break;
    }
    table_close(table);
    return status;
}

static int is_table(const struct dirent *entry)
{
    const char *suffix = strcasestr(entry->d_name, ".csv");
    return entry->d_name[0] != '.' && suffix && (!suffix[4] || strcmp(suffix + 4, ".gz") == 0);
}

static int load_path(struct recordings *recordings, const char *path, struct errmsg *err)
{
    struct dirent **entries;
    int count = scandir(path, &entries, is_table, alphasort);
    if (count < 0)
        return load_file(recordings, path, err);
    int status =
        count > 0 ? 0 : error_set(err, "%s contains no .csv file of recorded phases", path);
    for (int i = 0; i < count; i++) {
        char file[2 * PATH_MAX];
        snprintf(file, sizeof file, "%s/%s", path, entries[i]->d_name);
        if (status == 0)
            status = load_file(recordings, file, err);
        free(entries[i]);
    }
    free(entries);
    return status;
}

static int compare_rows(const void *a, const void *b)
{
    const struct recorded_phase *left = a, *right = b;
    if (left->run != right->run)
        return left->run < right->run ? -1 : 1;
    if (left->rank != right->rank)
        return left->rank < right->rank ? -1 : 1;
    return (left->phase.arrival_ns > right->phase.arrival_ns) -
           (left->phase.arrival_ns < right->phase.arrival_ns);
}

/* Rejects data that no run could have recorded. This also keeps sums of times from overflowing. */
static int check_run(const struct recording *run, struct errmsg *err)
{
    size_t ranks = 0;
    for (size_t first = 0, end; first < run->count; first = end) {
        end = recording_rank_end(run, first);
        int64_t total_ns = 0;
        for (const struct recorded_phase *row = &run->phases[first]; row < run->phases + end;
             row++) {
            if (row > &run->phases[first] && compare_rows(row - 1, row) == 0)
                return error_set(err, "run %u has a phase of rank %u twice; give each file once",
                                 row->run, row->rank);
            total_ns += row->phase.compute_ns + row->phase.wait_ns + row->phase.release_ns -
                        row->phase.arrival_ns;
            if (total_ns > 2 * MAX_VALUE)
                return error_set(err, "the phases of rank %u in run %u last over 100 days",
                                 row->rank, row->run);
        }
        if (++ranks > MAX_RANKS_IN_RUN)
            return error_set(err, "run %u has over %d ranks; give the files of fewer ranks",
                             run->phases->run, MAX_RANKS_IN_RUN);
    }
    return 0;
}

int recordings_load(struct recordings *recordings, char **paths, int count, struct errmsg *err)
{
    for (int i = 0; i < count; i++)
        if (load_path(recordings, paths[i], err) < 0)
            return -1;
    struct recorded_phase *rows = recordings->phases.items;
    size_t total = recordings->phases.count;
    if (total == 0)
        return error_set(err, "no phase was recorded in %s%s", paths[0], count > 1 ? "..." : "");

    qsort(rows, total, sizeof *rows, compare_rows);
    for (size_t first = 0, end = 0; first < total; first = end) {
        while (end < total && rows[end].run == rows[first].run)
            end++;
        struct recording run = {rows + first, end - first};
        if (check_run(&run, err) < 0)
            return -1;
        if (!vector_push(&recordings->runs, run))
            return error_set(err, "out of memory");
    }
    return 0;
}

void recordings_clear(struct recordings *recordings)
{
    free(recordings->phases.items);
    free(recordings->runs.items);
    *recordings = (struct recordings){0};
}

int weights_load(const char *path, struct weights *weights, struct errmsg *err)
{
    size_t length;
    char *text = file_read(path, WEIGHTS_MAX_BYTES, &length, err);
    int status = text ? weights_parse(text, weights, err) : -1;
    free(text);
    return status < 0 ? error_wrap(err, "cannot use the model %s", path) : 0;
}
