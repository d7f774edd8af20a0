#include "model/sched/policy.h"

#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "common/util/setting.h"

#define KEY_PREFIX "weft"
#define AT(member) .offset = offsetof(struct policy, member)

static const char *const scope_names[] = {
    [SHARE_ANYONE] = "anyone", [SHARE_ACCOUNT] = "account", [SHARE_USER] = "user", NULL};

/* Slurm searches the whole of SchedulerParameters for its own keys as substrings, so no key here
 * may contain one: a key with "defer" in it would enable Slurm's `defer`. */
static const struct setting keys[] = {
    {"weft_partitions", SETTING_TEXT, AT(partitions), .size = POLICY_LIST_BYTES},
    {"weft_default", SETTING_TEXT, AT(default_partitions), .size = POLICY_LIST_BYTES},
    {"weft_max_slowdown", SETTING_NUMBER, AT(pairing.max_slowdown_pct), .max = 90},
    {"weft_share", SETTING_CHOICE, AT(pairing.share), .choices = scope_names},
    {"weft_patience", SETTING_NUMBER, AT(pairing.max_defer_s), .max = 7 * 24 * 3600},
    {"weft_off", SETTING_BOOL, AT(off)},
    {"weft_advise", SETTING_BOOL, AT(advise)},
    {"weft_protect_partitions", SETTING_TEXT, AT(protect_partitions), .size = POLICY_LIST_BYTES},
    {"weft_protect_qos", SETTING_TEXT, AT(protect_qos), .size = POLICY_LIST_BYTES},
    {"weft_min_share", SETTING_NUMBER, AT(min_share_pct), .min = 5, .max = 100},
    {"weft_grace", SETTING_NUMBER, AT(grace_pct), .max = 90},
    {0},
};

int policy_parse(const char *parameters, struct policy *policy, struct errmsg *err)
{
    *policy = (struct policy){.partitions = {"ALL"},
                              .min_share_pct = 25,
                              .grace_pct = 50,
                              .pairing = pairing_default_policy};
    int result = 0;
    for (const char *next = parameters ? parameters : ""; *next;) {
        char parameter[2 * POLICY_LIST_BYTES];
        next += strspn(next, ", \t");
        size_t length = strcspn(next, ",");
        snprintf(parameter, sizeof parameter, "%.*s", (int)length, next);
        next += length;
        if (strncasecmp(parameter, KEY_PREFIX, strlen(KEY_PREFIX)) == 0 &&
            settings_apply(keys, policy, parameter, result == 0 ? err : NULL) < 0)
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

int policy_admit(const struct policy *policy, const struct job_state *state, const char *partition,
                 const char *qos, struct errmsg *err)
{
    if (!state->spread && !name_list_has(&policy->partitions, partition) &&
        !name_list_has(&policy->default_partitions, partition))
        return error_set(err,
                         "cannot stripe in partition %.64s: jobs may share nodes only in "
                         "'%.200s'; choose one of those, or use --spread",
                         partition, policy->partitions.text);
    if (state->protect_permille == 0 || name_list_has(&policy->protect_partitions, partition) ||
        name_list_has(&policy->protect_qos, qos))
        return 0;
    if (!policy->protect_partitions.text[0] && !policy->protect_qos.text[0])
        return error_set(err,
                         "cannot protect the job: protection is disabled on this cluster; leave "
                         "out --protect, or ask the administrator to set weft_protect_qos");
    return error_set(err,
                     "cannot protect the job: protection is allowed only for the partitions "
                     "'%.150s' and the QOS '%.150s'; choose one of those, or leave out --protect",
                     policy->protect_partitions.text, policy->protect_qos.text);
}
