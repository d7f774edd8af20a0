#include "common/comment/job_state.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/comment/comment.h"
#include "common/util/parse.h"

#define HEAD JOB_STATE_PREFIX "1,"

struct job_state job_state_blank(void)
{
    return (struct job_state){.asked_lane = JOB_STATE_NO_LANE, .lane = JOB_STATE_NO_LANE};
}

__attribute__((format(printf, 2, 3))) static void append(char *word, const char *format, ...)
{
    size_t used = strlen(word);
    va_list args;
    va_start(args, format);
    vsnprintf(word + used, JOB_STATE_MAX_BYTES - used, format, args);
    va_end(args);
}

void job_state_format(const struct job_state *job_state, char word[JOB_STATE_MAX_BYTES])
{
    snprintf(word, JOB_STATE_MAX_BYTES, HEAD "layout:%s,class:%s",
             job_state->spread ? "spread" : "stripe", job_class_names[job_state->class]);
    if (job_state->lane != JOB_STATE_NO_LANE)
        append(word, ",lane:%d", job_state->lane);
    for (int i = 0; i < JOB_STATE_MAX_PARTNERS && job_state->partners[i]; i++)
        append(word, "%s%u", i ? "+" : ",partner:", job_state->partners[i]);
    if (job_state->waits[0])
        append(word, ",waits:%s", job_state->waits);
    if (job_state->extension_min)
        append(word, ",grace_min:%ld", job_state->extension_min);
    append(word, ",cpus:%ld", job_state->cpus);
    if (job_state->isolate)
        append(word, ",isolate:yes");
    if (job_state->asked_lane != JOB_STATE_NO_LANE)
        append(word, ",asked_lane:%d", job_state->asked_lane);
    if (job_state->declared != CLASS_UNKNOWN)
        append(word, ",declared:%s", job_class_names[job_state->declared]);
    if (job_state->protect_permille)
        append(word, ",protect_permille:%ld", job_state->protect_permille);
    if (job_state->min_share_pct)
        append(word, ",min_share_pct:%ld", job_state->min_share_pct);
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

static void read_field(struct job_state *job_state, const char *key, char *value)
{
    if (strcmp(key, "layout") == 0)
        job_state->spread = strcmp(value, "spread") == 0;
    else if (strcmp(key, "class") == 0)
        job_state->class = class_named(value);
    else if (strcmp(key, "lane") == 0)
        job_state->lane = (int)number_or(value, 1, JOB_STATE_NO_LANE);
    else if (strcmp(key, "waits") == 0)
        snprintf(job_state->waits, sizeof job_state->waits, "%s", value);
    else if (strcmp(key, "grace_min") == 0)
        job_state->extension_min = number_or(value, INT32_MAX, 0);
    else if (strcmp(key, "cpus") == 0)
        job_state->cpus = number_or(value, UINT32_MAX, 0);
    else if (strcmp(key, "isolate") == 0)
        parse_bool(value, &job_state->isolate, NULL);
    else if (strcmp(key, "asked_lane") == 0)
        job_state->asked_lane = (int)number_or(value, 1, JOB_STATE_NO_LANE);
    else if (strcmp(key, "declared") == 0)
        job_state->declared = class_named(value);
    else if (strcmp(key, "protect_permille") == 0)
        job_state->protect_permille = number_or(value, 1000, 0);
    else if (strcmp(key, "min_share_pct") == 0)
        job_state->min_share_pct = number_or(value, 100, 0);
    else if (strcmp(key, "partner") == 0)
        for (int i = 0; value && i < JOB_STATE_MAX_PARTNERS; i++)
            job_state->partners[i] = (uint32_t)number_or(strsep(&value, "+"), UINT32_MAX, 0);
}

bool job_state_parse(const char *comment, struct job_state *job_state)
{
    size_t length;
    const char *word = comment_find(comment, HEAD, &length);
    if (!word || length >= JOB_STATE_MAX_BYTES)
        return false;
    char copy[JOB_STATE_MAX_BYTES];
    memcpy(copy, word, length);
    copy[length] = '\0';

    *job_state = job_state_blank();
    for (char *rest = copy + strlen(HEAD); rest;) {
        char *value = strsep(&rest, ",");
        const char *key = strsep(&value, ":");
        if (value)
            read_field(job_state, key, value);
    }
    return true;
}

void job_state_add_partner(struct job_state *job_state, uint32_t job_id)
{
    int from = 0;
    while (from < JOB_STATE_MAX_PARTNERS - 1 && job_state->partners[from] != job_id)
        from++;
    memmove(job_state->partners + 1, job_state->partners,
            (size_t)from * sizeof job_state->partners[0]);
    job_state->partners[0] = job_id;
}

void job_state_forget_run(struct job_state *job_state)
{
    job_state->lane = JOB_STATE_NO_LANE;
    memset(job_state->partners, 0, sizeof job_state->partners);
    job_state->extension_min = 0;
}
