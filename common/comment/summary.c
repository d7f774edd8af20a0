#include "common/comment/summary.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "common/util/array.h"
#include "common/util/parse.h"

#define VERSION "1"
#define BLANKS " \t\n"
#define ROUNDING 1.001 /* by so much may a part exceed its whole */

static const struct field {
    const char *name;
    size_t offset;
    bool required;
    double min, max;
} fields[] = {
    {"ranks", offsetof(struct summary, ranks), true, 1, 1e8},
    {"wall_s", offsetof(struct summary, wall_s), true, 1e-6, 1e9},
    {"mpi_s", offsetof(struct summary, mpi_s), true, 0, 1e9},
    {"slack_s", offsetof(struct summary, slack_s), true, 0, 1e9},
    {"calls", offsetof(struct summary, calls), false, 0, 1e18},
    {"bytes", offsetof(struct summary, bytes), false, 0, 1e21},
    {"instructions", offsetof(struct summary, instructions), false, 0, 1e23},
    {"misses", offsetof(struct summary, misses), false, 0, 1e21},
};

static double get(const struct summary *summary, const struct field *field)
{
    return *(const double *)((const char *)summary + field->offset);
}

static double *place(struct summary *summary, const struct field *field)
{
    return (double *)((char *)summary + field->offset);
}

struct summary summary_unmeasured(void)
{
    return (struct summary){NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN};
}

static int check(const struct summary *summary, struct errmsg *err)
{
    for (const struct field *field = fields; field < fields + ARRAY_LENGTH(fields); field++) {
        double value = get(summary, field);
        if (isnan(value) && field->required)
            return error_set(err, "the summary lacks %s", field->name);
        if (value < field->min || value > field->max)
            return error_set(err, "the summary's %s is out of range", field->name);
    }
    if (summary->mpi_s > summary->wall_s * ROUNDING || summary->slack_s > summary->mpi_s * ROUNDING)
        return error_set(err, "the summary's times contradict each other");
    return 0;
}

int summary_format(const struct summary *summary, char word[SUMMARY_MAX_BYTES], struct errmsg *err)
{
    if (check(summary, err) < 0)
        return -1;
    size_t used = (size_t)snprintf(word, SUMMARY_MAX_BYTES, SUMMARY_PREFIX VERSION);
    for (const struct field *field = fields; field < fields + ARRAY_LENGTH(fields); field++)
        if (!isnan(get(summary, field)))
            used += (size_t)snprintf(word + used, SUMMARY_MAX_BYTES - used, ",%s:%.6g", field->name,
                                     get(summary, field));
    return 0;
}

static int parse_item(char *item, struct summary *summary, struct errmsg *err)
{
    const char *name = strsep(&item, ":");
    for (const struct field *field = fields; field < fields + ARRAY_LENGTH(fields); field++) {
        if (!item || strcmp(name, field->name) != 0)
            continue;
        if (!isnan(get(summary, field)))
            return error_set(err, "the summary gives %s twice", name);
        if (parse_double(item, field->min, field->max, place(summary, field), NULL) < 0)
            return error_set(err, "the summary's %s is not a number in range", name);
        return 0;
    }
    return error_set(err, "the summary has an item that is not known");
}

static const char *find_word(const char *text, const char *from)
{
    const char *word = strstr(from, SUMMARY_PREFIX);
    while (word && word > text && !strchr(BLANKS, word[-1]))
        word = strstr(word + 1, SUMMARY_PREFIX);
    return word;
}

int summary_parse(const char *text, struct summary *summary, struct errmsg *err)
{
    const char *found = text ? find_word(text, text) : NULL;
    if (!found)
        return 0;
    if (find_word(text, found + 1))
        return error_set(err, "there are two summaries");
    size_t length = strcspn(found, BLANKS);
    if (length >= SUMMARY_MAX_BYTES)
        return error_set(err, "the summary is too long");

    char word[SUMMARY_MAX_BYTES] = "";
    memcpy(word, found, length);
    char *rest = word + strlen(SUMMARY_PREFIX);
    if (strcmp(strsep(&rest, ","), VERSION) != 0)
        return error_set(err, "the summary is not of version " VERSION);
    struct summary read = summary_unmeasured();
    while (rest)
        if (parse_item(strsep(&rest, ","), &read, err) < 0)
            return -1;
    if (check(&read, err) < 0)
        return -1;
    *summary = read;
    return 1;
}
