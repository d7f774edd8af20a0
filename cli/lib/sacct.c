#include "cli/lib/sacct.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/comment/comment.h"
#include "common/util/array.h"

#define ENDED_STATES "BF,CA,CD,DL,F,NF,OOM,PR,RQ,RS,TO"
#define TIME_BYTES 24

/* Leaves out the jobs whose End, which is the last field, is `excluded_end`. */
struct filter {
    size_t field_count;
    const char *excluded_end;
    row_visitor *visit;
    void *context;
};

static int filter_job(char *const fields[], void *context, struct errmsg *err)
{
    const struct filter *filter = context;
    return strcmp(fields[filter->field_count - 1], filter->excluded_end) == 0
               ? 0
               : filter->visit(fields, filter->context, err);
}

static int read_jobs(const struct sacct_query *query, const char *format, const char *excluded_end,
                     row_visitor *visit, void *context, struct errmsg *err)
{
    char fields[ROWS_MAX_FIELDS * 24];
    snprintf(fields, sizeof fields, "%s,End", format);
    struct row_delimiter delimiter = rows_delimiter();
    const char *since = query->jobs ? "1970-01-02" : "today";
    const char *options[][2] = {
        {"--format", fields},
        {"--delimiter", delimiter.text},
        {"--state", ENDED_STATES},
        {"--starttime", query->start ? query->start : since},
        {"--endtime", query->end ? query->end : "now"},
        {"--user", query->users},
        {"--accounts", query->accounts},
        {"--partition", query->partitions},
        {"--jobs", query->jobs},
    };
    const char *argv[2 * ARRAY_LENGTH(options) + 8] = {
        "sacct", "--allocations", "--duplicates", "--noheader", "--parsable", "--noconvert"};
    size_t count = 6;
    if (!query->users)
        argv[count++] = "--allusers";
    for (size_t i = 0; i < ARRAY_LENGTH(options); i++) {
        if (options[i][1]) {
            argv[count++] = options[i][0];
            argv[count++] = options[i][1];
        }
    }
    struct filter filter = {rows_count_fields(fields), excluded_end, visit, context};
    if (rows_read(argv, filter.field_count, filter_job, &filter, err) < 0)
        return error_wrap(err, "failed to read the accounting records");
    return 0;
}

static int copy_end(char *const fields[], void *end, struct errmsg *err)
{
    (void)err;
    snprintf(end, TIME_BYTES, "%s", fields[0]);
    return 0;
}

/* sacct includes both ends of a period, and accepts a time in many forms. So it is first asked for
 * the jobs of the last second alone, and any of them tells which second that is. */
int sacct_read(const struct sacct_query *query, const char *format, row_visitor *visit,
               void *context, struct errmsg *err)
{
    char end[TIME_BYTES] = "";
    struct sacct_query last_second = *query;
    last_second.start = query->end;
    if (query->end && read_jobs(&last_second, "End", "", copy_end, end, err) < 0)
        return -1;
    return read_jobs(query, format, end, visit, context, err);
}

const char *sacct_comment(const char *admin_comment, const char *system_comment, const char *prefix)
{
    size_t length;
    return comment_find(admin_comment, prefix, &length) ? admin_comment : system_comment;
}

double sacct_tres(const char *list, const char *name)
{
    size_t length = strlen(name);
    for (const char *item = list; *item; item += *item == ',') {
        if (strncmp(item, name, length) == 0 && item[length] == '=')
            return strtod(item + length + 1, NULL);
        item += strcspn(item, ",");
    }
    return NAN;
}

struct sacct_time sacct_time(time_t time)
{
    struct sacct_time result;
    strftime(result.text, sizeof result.text, "%FT%T", localtime(&time));
    return result;
}
