#include "common/job/request.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "common/util/parse.h"

static void record(struct request *request, enum option_id id, const char *value)
{
    snprintf(request->values[id], REQUEST_VALUE_BYTES, "%s", value);
}

static int check_and_record(struct request *request, enum option_id id, const char *value,
                            struct errmsg *err)
{
    struct job_options scratch = {0};
    if (job_option_table[id].parse(&scratch, value, err) < 0)
        return -1;
    if (strlen(value) >= REQUEST_VALUE_BYTES)
        return error_set(err, "the value is longer than %d bytes", REQUEST_VALUE_BYTES - 1);
    record(request, id, value);
    return 0;
}

int request_set(struct request *request, enum option_id id, const char *value, struct errmsg *err)
{
    const struct job_option *option = &job_option_table[id];
    if (!value || !*value || strcmp(value, "(null)") == 0)
        value = option->bare ? option->bare : "";
    if (check_and_record(request, id, value, err) < 0)
        return error_wrap(err, "--%s", option->name);
    return 0;
}

int request_read_variables(struct request *request, const struct environment *env,
                           struct errmsg *err)
{
    for (int id = 0; id < OPTION_COUNT; id++) {
        const char *value = environment_get(env, job_option_table[id].variable);
        if (value && check_and_record(request, id, value, err) < 0)
            return error_wrap(err, "%s", job_option_table[id].variable);
    }
    return 0;
}

static void apply_values(const struct request *request, struct job_options *options)
{
    *options = (struct job_options){0};
    for (int id = 0; id < OPTION_COUNT; id++)
        if (*request->values[id])
            job_options_set(options, id, request->values[id], NULL);
}

static void cancel(struct request *request, enum option_id id)
{
    if (*request->values[id])
        record(request, id, "off");
}

void request_override(struct request *request, const struct request *overrides)
{
    struct job_options chosen;
    apply_values(overrides, &chosen);
    bool may_be_compact = chosen.stripe_declined || chosen.stripe_auto;
    if (chosen.stripe || may_be_compact)
        cancel(request, OPTION_SPREAD);
    if (may_be_compact)
        cancel(request, OPTION_ISOLATE);
    if (chosen.spread || may_be_compact) {
        cancel(request, OPTION_STRIPE);
        cancel(request, OPTION_PROTECT);
    }
    for (int id = 0; id < OPTION_COUNT; id++)
        if (*overrides->values[id])
            record(request, id, overrides->values[id]);
    request->flags = overrides->flags;
    request->cpus_per_task = overrides->cpus_per_task;
}

bool request_settle(struct request *request, const struct environment *env)
{
    if (environment_get(env, OFF_VARIABLE)) {
        *request = (struct request){0};
        return true;
    }
    if (strcmp(request->values[OPTION_STRIPE], "auto") != 0)
        return false;
    bool on_a_lane = environment_get(env, AUTO_VARIABLE);
    record(request, OPTION_STRIPE, on_a_lane ? "yes" : "");
    return !on_a_lane;
}

int request_resolve(const struct request *request, struct job_options *options, struct errmsg *err)
{
    apply_values(request, options);
    return job_options_check(options, err);
}

void request_export(const struct request *request, const struct environment *env)
{
    for (int id = 0; id < OPTION_COUNT; id++)
        if (*request->values[id])
            environment_add(env, job_option_table[id].variable, request->values[id]);
}

bool request_is_empty(const struct request *request)
{
    for (int id = 0; id < OPTION_COUNT; id++)
        if (*request->values[id])
            return false;
    return true;
}

void request_encode(const struct request *request, char text[REQUEST_TEXT_BYTES])
{
    _Static_assert(OPTION_COUNT * (REQUEST_VALUE_BYTES + 32) + 64 < REQUEST_TEXT_BYTES, "it fits");
    int used = snprintf(text, REQUEST_TEXT_BYTES, "flags=%ld;cpus=%ld", request->flags,
                        request->cpus_per_task);
    for (int id = 0; id < OPTION_COUNT; id++)
        if (*request->values[id])
            used += snprintf(text + used, REQUEST_TEXT_BYTES - (size_t)used, ";%s=%s",
                             job_option_table[id].name, request->values[id]);
}

static int decode_word(struct request *request, const char *name, const char *value,
                       struct errmsg *err)
{
    if (strcmp(name, "flags") == 0)
        return parse_long(value, 0, INT_MAX, &request->flags, err);
    if (strcmp(name, "cpus") == 0)
        return parse_long(value, 0, USHRT_MAX, &request->cpus_per_task, err);
    for (int id = 0; id < OPTION_COUNT; id++)
        if (strcmp(name, job_option_table[id].name) == 0)
            return request_set(request, id, value, err);
    return 0;
}

int request_decode(struct request *request, const char *text, struct errmsg *err)
{
    char words[REQUEST_TEXT_BYTES];
    if (snprintf(words, sizeof words, "%s", text) >= (int)sizeof words)
        return error_set(err, "the request is longer than %zu bytes", sizeof words - 1);
    for (char *rest = words, *value; (value = strsep(&rest, ";"));) {
        const char *name = strsep(&value, "=");
        if (decode_word(request, name, value ? value : "", err) < 0)
            return -1;
    }
    return 0;
}

const char *request_variable(long component)
{
    static char name[48];
    snprintf(name, sizeof name, "SLURM_WEFT_REQUEST_%ld", component);
    return name;
}

void option_copy_name(char name[OPTION_COPY_BYTES], const char *prefix, enum option_id id)
{
    snprintf(name, OPTION_COPY_BYTES, "%s_SLURM_SPANK_OPTION_weft_%s", prefix,
             job_option_table[id].name);
    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';
}

void option_copies_remove(const struct environment *env)
{
    static const char prefix[] = "SLURM_SPANK_";
    for (int id = 0; id < OPTION_COUNT; id++) {
        char name[OPTION_COPY_BYTES];
        option_copy_name(name, prefix, id);
        env->set(name, NULL, env->context);
        env->set(name + strlen(prefix), NULL, env->context);
    }
}
