#include "model/account.h"

#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include "common/array.h"
#include "common/parse.h"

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

#define AT(member) offsetof(struct account, member)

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
    {"promise", GROUP_PROMISE, FIELD_NUMBER, AT(promise.percent), 0, 100},
    {"protected_s", GROUP_PROMISE, FIELD_NUMBER, AT(promise.protected_s), 0, LONGEST_S},
    {"lost_s", GROUP_PROMISE, FIELD_NUMBER, AT(promise.lost_s), -LONGEST_S, LONGEST_S},
    {"intervals", GROUP_PROMISE, FIELD_COUNT, AT(promise.intervals), 0, 1e12},
    {"kept", GROUP_PROMISE, FIELD_COUNT, AT(promise.intervals_kept), 0, 1e12},
    {"partner_s", GROUP_PROMISE, FIELD_NUMBER, AT(promise.partner_withheld_s), 0, LONGEST_S},
    {"controls", GROUP_PROMISE, FIELD_BITS, AT(promise.controls), 0, 0xffff},
};

static int format_field(const struct field *field, const struct account *account, char *out,
                        size_t size)
{
    const void *value = (const char *)account + field->offset;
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
    return snprintf(out, size, ",%s:%s", field->name, progress_basis_names[account->basis]);
}

void account_format(const struct account *account, char word[ACCOUNT_WORD_SIZE])
{
    const bool wanted[GROUP_COUNT] = {
        [GROUP_ALWAYS] = true,
        [GROUP_SLOWDOWN] = account->slowdown.known,
        [GROUP_WITHHELD] = account->withheld_s > 0,
        [GROUP_PROMISE] = account->promise.percent > 0,
    };
    _Static_assert(ARRAY_LENGTH(fields) * 32 + sizeof ACCOUNT_PREFIX FORMAT <= ACCOUNT_WORD_SIZE,
                   "the longest word fits");
    size_t length = (size_t)snprintf(word, ACCOUNT_WORD_SIZE, ACCOUNT_PREFIX FORMAT);
    for (const struct field *field = fields; field < fields + ARRAY_LENGTH(fields); field++)
        if (wanted[field->group])
            length +=
                (size_t)format_field(field, account, word + length, ACCOUNT_WORD_SIZE - length);
}

static int parse_field(const struct field *field, const char *text, struct account *account,
                       struct error *err)
{
    void *value = (char *)account + field->offset;
    if (field->type == FIELD_NUMBER)
        return parse_double(text, field->min, field->max, value, err);
    if (field->type == FIELD_BASIS) {
        int basis;
        if (parse_choice(text, progress_basis_names, &basis, err) < 0)
            return -1;
        account->basis = (enum progress_basis)basis;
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

static int parse_fields(char *list, struct account *account, struct error *err)
{
    bool seen[ARRAY_LENGTH(fields)] = {0};
    bool present[GROUP_COUNT] = {[GROUP_ALWAYS] = true};
    for (char *value; (value = strsep(&list, ","));) {
        const char *name = strsep(&value, ":");
        for (size_t i = 0; i < ARRAY_LENGTH(fields); i++) {
            if (strcmp(name, fields[i].name) != 0)
                continue;
            if (parse_field(&fields[i], value ? value : "", account, err) < 0)
                return error_wrap(err, "%s", name);
            seen[i] = present[fields[i].group] = true;
        }
    }
    for (size_t i = 0; i < ARRAY_LENGTH(fields); i++)
        if (present[fields[i].group] && !seen[i])
            return error_set(err, "%s is missing", fields[i].name);
    account->slowdown.known = present[GROUP_SLOWDOWN];
    return 0;
}

int account_parse(const char *text, struct account *account, struct error *err)
{
    const char *start = text ? strstr(text, ACCOUNT_PREFIX) : NULL;
    if (!start)
        return 0;
    start += strlen(ACCOUNT_PREFIX);
    char word[2 * ACCOUNT_WORD_SIZE];
    size_t length = strcspn(start, " \t\r\n;\"");
    if (length >= sizeof word)
        return error_set(err, "the sharing record is over %zu bytes long", sizeof word);
    snprintf(word, sizeof word, "%.*s", (int)length, start);

    char *list = word;
    const char *format = strsep(&list, ",");
    if (strcmp(format, FORMAT) != 0)
        return error_set(err, "the sharing record has format '%.16s'; this Weft reads " FORMAT,
                         format);
    struct account parsed = {0};
    if (parse_fields(list, &parsed, err) < 0)
        return error_wrap(err, "the sharing record is damaged");
    *account = parsed;
    return 1;
}

bool account_supersedes(const struct account *account, const struct account *earlier)
{
    return account->shared_s >= earlier->shared_s;
}

bool account_teaches(const struct account *account)
{
    const struct slowdown *slowdown = &account->slowdown;
    return slowdown->known && slowdown->high - slowdown->low <= WIDEST_USEFUL_INTERVAL &&
           account->withheld_s == 0 && account->promise.protected_s == 0;
}

bool account_has_estimate(const struct account *account)
{
    return account->slowdown.known || account->withheld_s > 0 || account->promise.protected_s > 0;
}

double account_speed(const struct account *account)
{
    if (account->shared_s <= 0)
        return 1;
    double lost_s = account->withheld_s + fmax(0, account->promise.lost_s);
    double free_s = account->shared_s - account->withheld_s - account->promise.protected_s;
    if (account->slowdown.known)
        lost_s += fmax(0, free_s) * fmax(0, account->slowdown.degradation);
    return fmax(0, 1 - lost_s / account->shared_s);
}

struct slowdown slowdown_pool(const struct slowdown *a, const struct slowdown *b)
{
    if (!a->known || !b->known)
        return a->known ? *a : *b;
    long samples = a->samples + b->samples;
    double a_share = (double)a->samples / (double)samples;
    double b_share = 1 - a_share;
    double degradation = a_share * a->degradation + b_share * b->degradation;
    double margin = hypot(a_share * (a->degradation - a->low), b_share * (b->degradation - b->low));
    return (struct slowdown){
        .known = true,
        .samples = samples,
        .degradation = degradation,
        .low = degradation - margin,
        .high = fmin(1, degradation + margin),
    };
}
