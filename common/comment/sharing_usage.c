#include "common/comment/sharing_usage.h"

#include <math.h>
#include <stddef.h>

#include "common/comment/codec.h"
#include "common/util/array.h"

#define AT(member) CODEC_MEMBER(struct sharing_usage, member)
#define LONGEST_S 1e9

const char *const progress_basis_names[] = {"none", "instructions", "cpu-time", "heartbeat", NULL};
const char *const control_names[CONTROL_COUNT] = {"pause", "frequency", "cache", "bandwidth"};

enum {
    GROUP_SLOWDOWN = CODEC_FIRST_GROUP,
    GROUP_WITHHELD = CODEC_FIRST_GROUP << 1,
    GROUP_QOS = CODEC_FIRST_GROUP << 2
};

static const struct codec_field fields[] = {
    {"shared_s", CODEC_REQUIRED, CODEC_DOUBLE, AT(shared_s), .max = LONGEST_S},
    {"charge", CODEC_REQUIRED, CODEC_DOUBLE, AT(charge), .min = 1e-9, .max = 1},
    {"basis", CODEC_REQUIRED, CODEC_ENUM, AT(basis), .names = progress_basis_names},
    {"samples", CODEC_REQUIRED, CODEC_INTEGER, AT(slowdown.samples), .max = 1e12},
    {"slowdown", GROUP_SLOWDOWN, CODEC_DOUBLE, AT(slowdown.degradation), .min = -HUGE_VAL,
     .max = 1},
    {"low", GROUP_SLOWDOWN, CODEC_DOUBLE, AT(slowdown.low), .min = -HUGE_VAL, .max = 1},
    {"high", GROUP_SLOWDOWN, CODEC_DOUBLE, AT(slowdown.high), .min = -HUGE_VAL, .max = 1},
    {"withheld_s", GROUP_WITHHELD, CODEC_DOUBLE, AT(withheld_s), .max = LONGEST_S},
    {"promise", GROUP_QOS, CODEC_DOUBLE, AT(qos.percent), .max = 100},
    {"protected_s", GROUP_QOS, CODEC_DOUBLE, AT(qos.protected_s), .max = LONGEST_S},
    {"lost_s", GROUP_QOS, CODEC_DOUBLE, AT(qos.lost_s), .min = -LONGEST_S, .max = LONGEST_S},
    {"intervals", GROUP_QOS, CODEC_INTEGER, AT(qos.intervals), .max = 1e12},
    {"kept", GROUP_QOS, CODEC_INTEGER, AT(qos.intervals_kept), .max = 1e12},
    {"partner_s", GROUP_QOS, CODEC_DOUBLE, AT(qos.partner_withheld_s), .max = LONGEST_S},
    {"controls", GROUP_QOS, CODEC_INTEGER, AT(qos.controls), .max = 0xffff},
    {0},
};
_Static_assert(ARRAY_LENGTH(fields) * 32 <= SHARING_USAGE_MAX_BYTES, "the longest word fits");

/* In a quoted comment, or a list with semicolons, no blank follows the word. */
static const struct codec codec = {SHARING_USAGE_PREFIX, "sharing record", fields,
                                   .terminators = ";\""};

void sharing_usage_format(const struct sharing_usage *usage, char word[SHARING_USAGE_MAX_BYTES])
{
    unsigned groups = (usage->slowdown.known ? GROUP_SLOWDOWN : 0) |
                      (usage->withheld_s > 0 ? GROUP_WITHHELD : 0) |
                      (usage->qos.percent > 0 ? GROUP_QOS : 0);
    codec_format(&codec, usage, groups, word, SHARING_USAGE_MAX_BYTES);
}

int sharing_usage_parse(const char *comment, struct sharing_usage *usage, struct errmsg *err)
{
    struct sharing_usage parsed = {0};
    int groups = codec_parse(&codec, comment, &parsed, err);
    if (groups <= 0)
        return groups;
    parsed.slowdown.known = groups & GROUP_SLOWDOWN;
    *usage = parsed;
    return 1;
}

bool sharing_usage_supersedes(const struct sharing_usage *usage,
                              const struct sharing_usage *earlier)
{
    return usage->shared_s >= earlier->shared_s;
}

bool sharing_usage_has_estimate(const struct sharing_usage *usage)
{
    return usage->slowdown.known || usage->withheld_s > 0 || usage->qos.protected_s > 0;
}

bool sharing_usage_is_self_reported(const struct sharing_usage *usage)
{
    return usage->basis == PROGRESS_HEARTBEAT &&
           (usage->slowdown.known || usage->qos.protected_s > 0);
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
