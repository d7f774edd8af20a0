#include "cli/cmd/replay/slurm_time.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "common/util/parse.h"

#define MAX_FIELDS 6
#define MAX_DIGITS 9

/* Whole numbers, and the one character after each but the last. */
struct fields {
    int count;
    int values[MAX_FIELDS];
    char marks[MAX_FIELDS];
};

static struct fields split_fields(const char *text)
{
    struct fields fields = {0};
    while (fields.count < MAX_FIELDS && isdigit((unsigned char)*text)) {
        char *end;
        long value = strtol(text, &end, 10);
        if (end - text > MAX_DIGITS)
            break;
        fields.values[fields.count] = (int)value;
        fields.marks[fields.count++] = *end;
        if (*end == '\0')
            return fields;
        text = end + 1;
    }
    return (struct fields){0};
}

bool slurm_time_is_unset(const char *text)
{
    static const char *const words[] = {"Unknown",         "None", "UNLIMITED", "INVALID",
                                        "Partition_Limit", NULL};
    int index;
    return isalpha((unsigned char)*text) && parse_choice(text, words, &index, NULL) == 0;
}

int slurm_time_read(const char *text, double *time_s, struct errmsg *err)
{
    struct fields fields = split_fields(text);
    const int *value = fields.values;
    if (fields.marks[2] == ' ')
        fields.marks[2] = 'T';
    bool well_formed = strcmp(fields.marks, "--T::") == 0 || strcmp(fields.marks, "--T:") == 0;
    struct tm asked = {.tm_year = value[0] - 1900,
                       .tm_mon = value[1] - 1,
                       .tm_mday = value[2],
                       .tm_hour = value[3],
                       .tm_min = value[4],
                       .tm_sec = value[5]};
    struct tm normalised = asked;
    *time_s = (double)timegm(&normalised);
    if (!well_formed || *time_s < 0 || normalised.tm_mon != asked.tm_mon ||
        normalised.tm_mday != asked.tm_mday || normalised.tm_hour != asked.tm_hour ||
        normalised.tm_min != asked.tm_min)
        return error_set(err, "'%.64s' is not a time such as 2024-01-31T09:30:00", text);
    return 0;
}

int slurm_duration_read(const char *text, double *duration_s, struct errmsg *err)
{
    static const double unit_s[] = {1, 60, 3600, 86400};
    struct fields fields = split_fields(text);
    bool well_formed = strcmp(fields.marks, "-::") == 0 || strcmp(fields.marks, "::") == 0 ||
                       strcmp(fields.marks, ":") == 0;
    if (!well_formed || fields.values[fields.count - 1] > 59 ||
        fields.values[fields.count - 2] > 59)
        return error_set(err, "'%.64s' is not a duration such as 1-02:30:00", text);
    *duration_s = 0;
    for (int i = 0; i < fields.count; i++)
        *duration_s += fields.values[fields.count - 1 - i] * unit_s[i];
    return 0;
}
