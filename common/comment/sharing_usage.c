#include "common/comment/sharing_usage.h"

#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include "common/util/array.h"
#include "common/util/parse.h"

#define FORMAT "1"
#define LONGEST_S 1e9
#define WIDEST_USEFUL_INTERVAL 0.2

const char *const progress_basis_names[] = {"none", "instructions", "cpu-time", "heartbeat", NULL};
const char *const control_names[CONTROL_COUNT] = {"pause", "frequency", "cache", "bandwidth"};

enum field_type {
    FIELD_NUMBER,
    FIELD_COUNT,
    FIELD_BITS,
    FIELD_BASIS
};

/* The fields of a group are written all together or not at all. */
enum field_group {
    GROUP_ALWAYS,
    GROUP_SLOWDOWN,
    GROUP_WITHHELD,
    GROUP_PROMISE,
    GROUP_COUNT
};

#define AT(member) offsetof(struct sharing_usage, member)

static const struct field {
    const char *name;
    enum field_group group;
    enum field_type type;
    size_t offset;
    double min, max;
} fields[] = {
    {"shared_s", GROUP_ALWAYS, FIELD_NUMBER, AT(shared_s), 0, LONGEST_S},
    {"charge", GROUP_ALWAYS, FIELD_NUMBER, AT(charge), 1e-9, 1},
    {"basis", GROUP_ALWAYS, FIELD_BASIS, AT(basis), 0, 0},
    {"samples", GROUP_ALWAYS, FIELD_COUNT, AT(slowdown.samples), 0, 1e12},
    {"slowdown", GROUP_SLOWDOWN, FIELD_NUMBER, AT(slowdown.degradation), -HUGE_VAL, 1},
    {"low", GROUP_SLOWDOWN, FIELD_NUMBER, AT(slowdown.low), -HUGE_VAL, 1},
    {"high", GROUP_SLOWDOWN, FIELD_NUMBER, AT(slowdown.high), -HUGE_VAL, 1},
    {"withheld_s", GROUP_WITHHELD, FIELD_NUMBER, AT(withheld_s), 0, LONGEST_S},
    {"promise", GROUP_PROMISE, FIELD_NUMBER, AT(qos.percent), 0, 100},
    {"protected_s", GROUP_PROMISE, FIELD_NUMBER, AT(qos.protected_s), 0, LONGEST_S},
    {"lost_s", GROUP_PROMISE, FIELD_NUMBER, AT(qos.lost_s), -LONGEST_S, LONGEST_S},
    {"intervals", GROUP_PROMISE, FIELD_COUNT, AT(qos.intervals), 0, 1e12},
    {"kept", GROUP_PROMISE, FIELD_COUNT, AT(qos.intervals_kept), 0, 1e12},
    {"partner_s", GROUP_PROMISE, FIELD_NUMBER, AT(qos.partner_withheld_s), 0, LONGEST_S},
    {"controls", GROUP_PROMISE, FIELD_BITS, AT(qos.controls), 0, 0xffff},
};

static int format_field(const struct field *field, const struct sharing_usage *usage, char *out,
                        size_t size)
{
    const void *value = (const char *)usage + field->offset;
    switch (field->type) {
    case FIELD_NUMBER:
        return snprintf(out, size, ",%s:%.6g", field->name, *(const double *)value);
    case FIELD_COUNT:
        return snprintf(out, size, ",%s:%ld", field->name, *(const long *)value);
    case FIELD_BITS:
        return snprintf(out, size, ",%s:%u", field->name, *(const unsigned *)value);
    case FIELD_BASIS:
        break;
    }
    return snprintf(out, size, ",%s:%s", field->name, progress_basis_names[usage->basis]);
}

void sharing_usage_format(const struct sharing_usage *usage, char word[SHARING_USAGE_MAX_BYTES])
{
    const bool wanted[GROUP_COUNT] = {
        [GROUP_ALWAYS] = true,
        [GROUP_SLOWDOWN] = usage->slowdown.known,
        [GROUP_WITHHELD] = usage->withheld_s > 0,
        [GROUP_PROMISE] = usage->qos.percent > 0,
    };
    _Static_assert(ARRAY_LENGTH(fields) * 32 + sizeof SHARING_USAGE_PREFIX FORMAT <=
                       SHARING_USAGE_MAX_BYTES,
                   "the longest word fits");
    size_t length = (size_t)snprintf(word, SHARING_USAGE_MAX_BYTES, SHARING_USAGE_PREFIX FORMAT);
    for (const struct field *field = fields; field < fields + ARRAY_LENGTH(fields); field++)
        if (wanted[field->group])
            length +=
                (size_t)format_field(field, usage, word + length, SHARING_USAGE_MAX_BYTES - length);
}

static int parse_field(const struct field *field, const char *text, struct sharing_usage *usage,
                       struct errmsg *err)
{
    void *value = (char *)usage + field->offset;
    if (field->type == FIELD_NUMBER)
        return parse_double(text, field->min, field->max, value, err);
    if (field->type == FIELD_BASIS) {
        int basis;
        if (parse_choice(text, progress_basis_names, &basis, err) < 0)
            return -1;
        usage->basis = (enum progress_basis)basis;
        return 0;
    }
    long whole;
    if (parse_long(text, (long)field->min, (long)field->max, &whole, err) < 0)
        return -1;
    if (field->type == FIELD_BITS)
        *(unsigned *)value = (unsigned)whole;
    else
        *(long *)value = whole;
    return 0;
}

static int parse_fields(char *list, struct sharing_usage *usage, struct errmsg *err)
{
    bool seen[ARRAY_LENGTH(fields)] = {0};
    bool present[GROUP_COUNT] = {[GROUP_ALWAYS] = true};
    for (char *value; (value = strsep(&list, ","));) {
        const char *name = strsep(&value, ":");
        for (size_t i = 0; i < ARRAY_LENGTH(fields); i++) {
            if (strcmp(name, fields[i].name) != 0)
                continue;
            if (parse_field(&fields[i], value ? value : "", usage, err) < 0)
                return error_wrap(err, "%s", name);
            seen[i] = present[fields[i].group] = true;
        }
    }
    for (size_t i = 0; i < ARRAY_LENGTH(fields); i++)
        if (present[fields[i].group] && !seen[i])
            return error_set(err, "%s is missing", fields[i].name);
    usage->slowdown.known = present[GROUP_SLOWDOWN];
    return 0;
}

int sharing_usage_parse(const char *text, struct sharing_usage *usage, struct errmsg *err)
{
    const char *start = text ? strstr(text, SHARING_USAGE_PREFIX) : NULL;
    if (!start)
        return 0;
    start += strlen(SHARING_USAGE_PREFIX);
    char word[2 * SHARING_USAGE_MAX_BYTES];
    size_t length = strcspn(start, " \t\r\n;\"");
    if (length >= sizeof word)
        return error_set(err, "the sharing record is over %zu bytes long", sizeof word);
    snprintf(word, sizeof word, "%.*s", (int)length, start);

    char *list = word;
    const char *format = strsep(&list, ",");
    if (strcmp(format, FORMAT) != 0)
        return error_set(err, "the sharing record has format '%.16s'; this Weft reads " FORMAT,
                         format);
    struct sharing_usage parsed = {0};
    if (parse_fields(list, &parsed, err) < 0)
        return error_wrap(err, "the sharing record is damaged");
    *usage = parsed;
    return 1;
}

bool sharing_usage_supersedes(const struct sharing_usage *usage,
                              const struct sharing_usage *earlier)
{
    return usage->shared_s >= earlier->shared_s;
}

bool sharing_usage_is_reliable(const struct sharing_usage *usage)
{
    const struct slowdown *slowdown = &usage->slowdown;
    return slowdown->known && slowdown->high - slowdown->low <= WIDEST_USEFUL_INTERVAL &&
           usage->withheld_s == 0 && usage->qos.protected_s == 0;
}

bool sharing_usage_has_estimate(const struct sharing_usage *usage)
{
    return usage->slowdown.known || usage->withheld_s > 0 || usage->qos.protected_s > 0;
}

double sharing_usage_speed(const struct sharing_usage *usage)
{
    if (usage->shared_s <= 0)
        return 1;
    double lost_s = usage->withheld_s + MAX(0, usage->qos.lost_s);
    double free_s = usage->shared_s - usage->withheld_s - usage->qos.protected_s;
    if (usage->slowdown.known)
        lost_s += MAX(0, free_s) * MAX(0, usage->slowdown.degradation);
    return MAX(0, 1 - lost_s / usage->shared_s);
}
