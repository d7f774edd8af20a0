#include "common/permit.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/comment.h"
#include "common/parse.h"

#define HEAD PERMIT_PREFIX "1,"

struct permit permit_blank(void)
{
    return (struct permit){.asked_lane = PERMIT_NO_LANE, .lane = PERMIT_NO_LANE};
}

__attribute__((format(printf, 2, 3))) static void append(char *word, const char *format, ...)
{
    size_t used = strlen(word);
    va_list args;
    va_start(args, format);
    vsnprintf(word + used, PERMIT_MAX_BYTES - used, format, args);
    va_end(args);
}

void permit_format(const struct permit *permit, char word[PERMIT_MAX_BYTES])
{
    snprintf(word, PERMIT_MAX_BYTES, HEAD "layout:%s,class:%s",
             permit->spread ? "spread" : "stripe", job_class_names[permit->class]);
    if (permit->lane != PERMIT_NO_LANE)
        append(word, ",lane:%d", permit->lane);
    for (int i = 0; i < PERMIT_MAX_PARTNERS && permit->partners[i]; i++)
        append(word, "%s%u", i ? "+" : ",partner:", permit->partners[i]);
    if (permit->waits[0])
        append(word, ",waits:%s", permit->waits);
    if (permit->grace_min)
        append(word, ",grace_min:%ld", permit->grace_min);
    append(word, ",cpus:%ld", permit->cpus);
    if (permit->isolate)
        append(word, ",isolate:yes");
    if (permit->asked_lane != PERMIT_NO_LANE)
        append(word, ",asked_lane:%d", permit->asked_lane);
    if (permit->declared != CLASS_UNKNOWN)
        append(word, ",declared:%s", job_class_names[permit->declared]);
    if (permit->protect_permille)
        append(word, ",protect_permille:%ld", permit->protect_permille);
    if (permit->min_share_pct)
        append(word, ",min_share_pct:%ld", permit->min_share_pct);
}

static long number_or(const char *text, long max, long otherwise)
{
    parse_long(text, 0, max, &otherwise, NULL);
    return otherwise;
}

static enum job_class class_named(const char *text)
{
    int index = CLASS_UNKNOWN;
    parse_choice(text, job_class_names, &index, NULL);
    return (enum job_class)index;
}

static void read_field(struct permit *permit, const char *key, char *value)
{
    if (strcmp(key, "layout") == 0)
        permit->spread = strcmp(value, "spread") == 0;
    else if (strcmp(key, "class") == 0)
        permit->class = class_named(value);
    else if (strcmp(key, "lane") == 0)
        permit->lane = (int)number_or(value, 1, PERMIT_NO_LANE);
    else if (strcmp(key, "waits") == 0)
        snprintf(permit->waits, sizeof permit->waits, "%s", value);
    else if (strcmp(key, "grace_min") == 0)
        permit->grace_min = number_or(value, INT32_MAX, 0);
    else if (strcmp(key, "cpus") == 0)
        permit->cpus = number_or(value, UINT32_MAX, 0);
    else if (strcmp(key, "isolate") == 0)
        parse_bool(value, &permit->isolate, NULL);
    else if (strcmp(key, "asked_lane") == 0)
        permit->asked_lane = (int)number_or(value, 1, PERMIT_NO_LANE);
    else if (strcmp(key, "declared") == 0)
        permit->declared = class_named(value);
    else if (strcmp(key, "protect_permille") == 0)
        permit->protect_permille = number_or(value, 1000, 0);
    else if (strcmp(key, "min_share_pct") == 0)
        permit->min_share_pct = number_or(value, 100, 0);
    else if (strcmp(key, "partner") == 0)
        for (int i = 0; value && i < PERMIT_MAX_PARTNERS; i++)
            permit->partners[i] = (uint32_t)number_or(strsep(&value, "+"), UINT32_MAX, 0);
}

bool permit_parse(const char *comment, struct permit *permit)
{
    size_t length;
    const char *word = comment_find(comment, HEAD, &length);
    if (!word || length >= PERMIT_MAX_BYTES)
        return false;
    char copy[PERMIT_MAX_BYTES];
    memcpy(copy, word, length);
    copy[length] = '\0';

    *permit = permit_blank();
    for (char *rest = copy + strlen(HEAD); rest;) {
        char *value = strsep(&rest, ",");
        const char *key = strsep(&value, ":");
        if (value)
            read_field(permit, key, value);
    }
    return true;
}

void permit_add_partner(struct permit *permit, uint32_t job_id)
{
    int from = 0;
    while (from < PERMIT_MAX_PARTNERS - 1 && permit->partners[from] != job_id)
        from++;
    memmove(permit->partners + 1, permit->partners, (size_t)from * sizeof permit->partners[0]);
    permit->partners[0] = job_id;
}

void permit_forget_run(struct permit *permit)
{
    permit->lane = PERMIT_NO_LANE;
    memset(permit->partners, 0, sizeof permit->partners);
    permit->grace_min = 0;
}
