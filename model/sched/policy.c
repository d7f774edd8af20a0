#include "model/sched/policy.h"

#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "common/util/array.h"
#include "common/util/parse.h"

#define KEY_PREFIX "weft"

static int read_list(const char *value, void *field, struct errmsg *err)
{
    struct name_list *list = field;
    size_t length = strlen(value);
    if (length >= sizeof list->text)
        return error_set(err, "the list is longer than %zu bytes", sizeof list->text - 1);
    memcpy(list->text, value, length + 1);
    return 0;
}

static int read_slowdown(const char *value, void *field, struct errmsg *err)
{
    return parse_double(value, 0, 90, field, err);
}

static int read_min_share(const char *value, void *field, struct errmsg *err)
{
    return parse_double(value, 5, 100, field, err);
}

static int read_patience(const char *value, void *field, struct errmsg *err)
{
    return parse_double(value, 0, 7 * 24 * 3600, field, err);
}

static int read_scope(const char *value, void *field, struct errmsg *err)
{
    static const char *const names[] = {
        [SHARE_ANYONE] = "anyone", [SHARE_ACCOUNT] = "account", [SHARE_USER] = "user", NULL};
    int index;
    if (parse_choice(value, names, &index, err) < 0)
        return -1;
    *(enum sharing_scope *)field = (enum sharing_scope)index;
    return 0;
}

static int read_switch(const char *value, void *field, struct errmsg *err)
{
    return parse_bool(value, field, err);
}

/* Slurm looks for its own parameters anywhere in the text, so no key may contain one: a key with
 * "defer" in it would turn on Slurm's `defer`. */
static const struct key {
    const char *name;
    int (*read)(const char *value, void *field, struct errmsg *err);
    size_t offset;
} keys[] = {
    {"weft_partitions", read_list, offsetof(struct policy, partitions)},
    {"weft_default", read_list, offsetof(struct policy, default_partitions)},
    {"weft_max_slowdown", read_slowdown, offsetof(struct policy, pairing.max_slowdown_pct)},
    {"weft_share", read_scope, offsetof(struct policy, pairing.share)},
    {"weft_patience", read_patience, offsetof(struct policy, pairing.max_defer_s)},
    {"weft_advise", read_switch, offsetof(struct policy, advise)},
    {"weft_protect_partitions", read_list, offsetof(struct policy, protect_partitions)},
    {"weft_protect_qos", read_list, offsetof(struct policy, protect_qos)},
    {"weft_min_share", read_min_share, offsetof(struct policy, min_share_pct)},
};

static int refuse_key(const char *name, struct errmsg *err)
{
    char known[256] = "";
    for (size_t i = 0, used = 0; i < ARRAY_LENGTH(keys) && used < sizeof known; i++)
        used += (size_t)snprintf(known + used, sizeof known - used, "%s%s", i ? ", " : "",
                                 keys[i].name);
    return error_set(err, "'%.64s' is not a key; there are %s", name, known);
}

static int read_parameter(char *name, struct policy *policy, struct errmsg *err)
{
    char *value = strchr(name, '=');
    if (value)
        *value++ = '\0';
    for (const struct key *key = keys; key < keys + ARRAY_LENGTH(keys); key++) {
        if (strcasecmp(name, key->name) != 0)
            continue;
        if (!value && key->read != read_switch)
            return error_set(err, "%s needs a value", key->name);
        if (key->read(value ? value : "yes", (char *)policy + key->offset, err) < 0)
            return error_wrap(err, "%s", key->name);
        return 0;
    }
    return refuse_key(name, err);
}

int policy_parse(const char *parameters, struct policy *policy, struct errmsg *err)
{
    *policy = (struct policy){
        .partitions = {"ALL"}, .min_share_pct = 25, .pairing = pairing_default_policy};
    int result = 0;
    for (const char *next = parameters ? parameters : ""; *next;) {
        char parameter[2 * POLICY_LIST_BYTES];
        next += strspn(next, ", \t");
        size_t length = strcspn(next, ",");
        snprintf(parameter, sizeof parameter, "%.*s", (int)length, next);
        next += length;
        if (strncasecmp(parameter, KEY_PREFIX, strlen(KEY_PREFIX)) == 0 &&
            read_parameter(parameter, policy, result == 0 ? err : NULL) < 0)
            result = -1;
    }
    return result;
}

bool name_list_has(const struct name_list *list, const char *name)
{
    if (strcasecmp(list->text, "ALL") == 0)
        return true;
    for (const char *next = list->text; name && *next; next += *next == ':') {
        size_t length = strcspn(next, ":");
        if (length == strlen(name) && strncmp(next, name, length) == 0)
            return true;
        next += length;
    }
    return false;
}

int policy_admit(const struct policy *policy, const struct job_state *job_state,
                 const char *partition, const char *qos, struct errmsg *err)
{
    if (!job_state->spread && !name_list_has(&policy->partitions, partition) &&
        !name_list_has(&policy->default_partitions, partition))
        return error_set(err,
                         "cannot stripe in partition %.64s: jobs may share nodes only in "
                         "'%.200s'; choose one of those, or use --spread",
                         partition, policy->partitions.text);
    if (job_state->protect_permille == 0 || name_list_has(&policy->protect_partitions, partition) ||
        name_list_has(&policy->protect_qos, qos))
        return 0;
    if (!policy->protect_partitions.text[0] && !policy->protect_qos.text[0])
        return error_set(err, "cannot protect the job: this cluster allows that to nobody; leave "
                              "out --protect, or ask for weft_protect_qos to be set");
    return error_set(err,
                     "cannot protect the job: that is only for the partitions '%.150s' and the "
                     "QOS '%.150s'; choose one of those, or leave out --protect",
                     policy->protect_partitions.text, policy->protect_qos.text);
}
