#include "common/comment/job_state.h"

#include <string.h>

#include "common/comment/codec.h"
#include "common/comment/comment.h"

#define AT(member) CODEC_MEMBER(struct record, state.member)

enum layout {
    STRIPE,
    SPREAD,
    COMPACT
};

struct record {
    struct job_state state;
    enum layout layout;
};

static const char *const layouts[] = {"stripe", "spread", "compact", NULL};

static const struct codec_field fields[] = {
    {"layout", CODEC_REQUIRED, CODEC_ENUM, CODEC_MEMBER(struct record, layout), .names = layouts},
    {"class", CODEC_REQUIRED, CODEC_ENUM, AT(class), .names = job_class_names},
    {"lane", CODEC_OPTIONAL, CODEC_INTEGER, AT(lane), .max = 1, .unset = JOB_STATE_NO_LANE},
    {"partner", CODEC_OPTIONAL, CODEC_IDS, AT(partners)},
    {"waits", CODEC_OPTIONAL, CODEC_TEXT, AT(waits)},
    {"grace_min", CODEC_OPTIONAL, CODEC_INTEGER, AT(extension_min), .max = INT32_MAX},
    {"cpus", CODEC_REQUIRED, CODEC_INTEGER, AT(cpus), .max = UINT32_MAX},
    {"isolate", CODEC_OPTIONAL, CODEC_BOOL, AT(isolate)},
    {"asked_lane", CODEC_OPTIONAL, CODEC_INTEGER, AT(asked_lane), .max = 1,
     .unset = JOB_STATE_NO_LANE},
    {"declared", CODEC_OPTIONAL, CODEC_ENUM, AT(declared), .names = job_class_names},
    {"protect_permille", CODEC_OPTIONAL, CODEC_INTEGER, AT(protect_permille), .max = 1000},
    {"min_share_pct", CODEC_OPTIONAL, CODEC_INTEGER, AT(min_share_pct), .max = 100},
    {"limit_min", CODEC_OPTIONAL, CODEC_INTEGER, AT(plain_limit_min), .max = INT32_MAX},
    {"paired_s", CODEC_OPTIONAL, CODEC_INTEGER, AT(paired_s), .max = INT32_MAX},
    {"lost_s", CODEC_OPTIONAL, CODEC_INTEGER, AT(lost_s), .max = INT32_MAX},
    {"counted_at", CODEC_OPTIONAL, CODEC_INTEGER, AT(counted_at), .max = 1e11},
    {"auto", CODEC_OPTIONAL, CODEC_BOOL, AT(automatic)},
    {"default", CODEC_OPTIONAL, CODEC_BOOL, AT(by_default)},
    {"advised", CODEC_OPTIONAL, CODEC_BOOL, AT(advised)},
    {"restored", CODEC_OPTIONAL, CODEC_BOOL, AT(restored)},
    {"on_lanes", CODEC_OPTIONAL, CODEC_TEXT, AT(on_lanes)},
    {"written", CODEC_OPTIONAL, CODEC_TEXT, AT(written)},
    {"shared", CODEC_OPTIONAL, CODEC_INTEGER, AT(written_shared), .max = UINT16_MAX},
    {"whole_nodes", CODEC_OPTIONAL, CODEC_BOOL, AT(whole_nodes)},
    {"resized", CODEC_OPTIONAL, CODEC_BOOL, AT(resized)},
    {0},
};

/* Lenient, so that one damaged field does not turn a striped job into a plain one. */
static const struct codec codec = {JOB_STATE_PREFIX, "job state", fields, .lenient = true};

struct job_state job_state_blank(void)
{
    return (struct job_state){.asked_lane = JOB_STATE_NO_LANE, .lane = JOB_STATE_NO_LANE};
}

void job_state_format(const struct job_state *state, char word[JOB_STATE_MAX_BYTES])
{
    struct record record = {*state, state->compact ? COMPACT : state->spread ? SPREAD : STRIPE};
    codec_format(&codec, &record, 0, word, JOB_STATE_MAX_BYTES);
}

bool job_state_parse(const char *comment, struct job_state *state)
{
    /* Look past words of other versions, and past a site's own "weft=...". */
    size_t length;
    const char *word = comment_find(comment, JOB_STATE_PREFIX CODEC_VERSION ",", &length);
    struct record parsed = {job_state_blank(), STRIPE};
    if (codec_parse(&codec, word, &parsed, NULL) <= 0)
        return false;
    *state = parsed.state;
    state->spread = parsed.layout == SPREAD;
    state->compact = parsed.layout == COMPACT;
    return true;
}

void job_state_add_partner(struct job_state *state, uint32_t job_id)
{
    int from = 0;
    while (from < JOB_STATE_MAX_PARTNERS - 1 && state->partners[from] != job_id)
        from++;
    memmove(state->partners + 1, state->partners, (size_t)from * sizeof state->partners[0]);
    state->partners[0] = job_id;
}

void job_state_forget_run(struct job_state *state)
{
    state->compact = state->automatic;
    state->lane = JOB_STATE_NO_LANE;
    memset(state->partners, 0, sizeof state->partners);
    state->extension_min = state->plain_limit_min = 0;
    state->paired_s = state->lost_s = state->counted_at = 0;
}
