/* weft site-table: writes what job_submit.lua needs to know about the cluster. */
#include <stdlib.h>

#include "cli/cmd/site_table/classes.h"
#include "cli/cmd/site_table/cluster.h"
#include "cli/lib/args.h"
#include "cli/lib/command.h"
#include "cli/lib/json.h"
#include "common/io/file.h"
#include "common/util/array.h"
#include "model/submit/site_table.h"

struct counts {
    struct cluster_counts cluster;
    long classes;
};

static int print_table(FILE *out, long days, struct counts *counts, struct errmsg *err)
{
    fputs(SITE_TABLE_HEADER "\n", out);
    if (cluster_print(out, &counts->cluster, err) < 0)
        return -1;
    if (days > 0 && counts->cluster.has_accounting)
        counts->classes = classes_print(out, days, err);
    return counts->classes < 0 ? -1 : 0;
}

/* A table that the controller could not read must not replace one that it can. */
static int check_table(const char *text, size_t length, struct errmsg *err)
{
    if (length > SITE_TABLE_MAX_BYTES)
        return error_set(err, "the table would be larger than %zu MiB", SITE_TABLE_MAX_BYTES >> 20);
    struct site_table *table = site_table_parse(text, err);
    bool valid = table;
    site_table_destroy(table);
    return valid ? 0 : error_wrap(err, "scontrol's output gives no valid table");
}

static int write_table(const char *path, long days, struct counts *counts, struct errmsg *err)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    int status = out ? print_table(out, days, counts, err) : -1;
    if (!out || fclose(out) != 0)
        status = error_set(err, "out of memory");
    if (status == 0 && check_table(text, length, err) == 0)
        status = file_replace(path, text, length, err);
    else
        status = error_wrap(err, "%s was not changed", path);
    free(text);
    return status;
}

static int run(int argc, char **argv)
{
    const char *path = SITE_TABLE_PATH;
    long days = 30;
    bool json = false;
    const struct arg args[] = {
        {"output", "FILE", "where to write it (default " SITE_TABLE_PATH ")", .text = &path},
        {"days", "N", "learn classes from this many days of jobs (default 30)", .whole = &days,
         .max = 3650},
        JSON_ARG(&json),
        {0},
    };
    const struct usage usage = {
        .command = "site-table",
        .about = "Writes the table that Weft's job_submit.lua reads: the policy, partitions and\n"
                 "nodes from scontrol, and the class of each application from sacct.",
        .args = args,
    };
    args_parse(&usage, argc, argv);

    struct counts counts = {0};
    struct errmsg err;
    if (write_table(path, days, &counts, &err) < 0)
        return output_failure(&err);
    if (json) {
        json_object *result = json_object_new_object();
        json_put_count(result, "partitions", (size_t)counts.cluster.partitions);
        json_put_count(result, "nodes", (size_t)counts.cluster.nodes);
        json_put_count(result, "classes", (size_t)counts.classes);
        output_json(result);
    } else {
        printf("wrote %ld partition%s, %ld node%s and the class of %ld application%s\n",
               counts.cluster.partitions, PLURAL(counts.cluster.partitions), counts.cluster.nodes,
               PLURAL(counts.cluster.nodes), counts.classes, PLURAL(counts.classes));
    }
    return STATUS_OK;
}

const struct command command_site_table = {"site-table", "write the table for job_submit.lua", run};
