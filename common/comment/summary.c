#include "common/comment/summary.h"

#include <math.h>
#include <stdbool.h>

#include "common/comment/codec.h"

#define AT(member) CODEC_MEMBER(struct summary, member)
#define ROUNDING 1.001 /* the factor by which a rounded part may exceed its whole */

static const struct codec_field fields[] = {
    {"ranks", CODEC_REQUIRED, CODEC_DOUBLE, AT(ranks), .min = 1, .max = 1e8},
    {"wall_s", CODEC_REQUIRED, CODEC_DOUBLE, AT(wall_s), .min = 1e-6, .max = 1e9},
    {"mpi_s", CODEC_REQUIRED, CODEC_DOUBLE, AT(mpi_s), .max = 1e9},
    {"slack_s", CODEC_REQUIRED, CODEC_DOUBLE, AT(slack_s), .max = 1e9},
    {"calls", CODEC_OPTIONAL, CODEC_DOUBLE, AT(calls), .max = 1e18},
    {"bytes", CODEC_OPTIONAL, CODEC_DOUBLE, AT(bytes), .max = 1e21},
    {"instructions", CODEC_OPTIONAL, CODEC_DOUBLE, AT(instructions), .max = 1e23},
    {"misses", CODEC_OPTIONAL, CODEC_DOUBLE, AT(misses), .max = 1e21},
    {"cpu_s", CODEC_OPTIONAL, CODEC_DOUBLE, AT(allocated_cpu_s), .max = 1e18},
    {"slack_cpu_s", CODEC_OPTIONAL, CODEC_DOUBLE, AT(slack_cpu_s), .max = 1e18},
    {"work_cpu_s", CODEC_OPTIONAL, CODEC_DOUBLE, AT(working_cpu_s), .max = 1e18},
    {0},
};

static const struct codec codec = {SUMMARY_PREFIX, "summary", fields, .unique = true};

struct summary summary_unmeasured(void)
{
    return (struct summary){NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN};
}

static int validate(const struct summary *summary, struct errmsg *err)
{
    for (const struct codec_field *field = fields; field->key; field++) {
        double value = *(const double *)((const char *)summary + field->offset);
        if (isnan(value) ? field->group == CODEC_REQUIRED
                         : value < field->min || value > field->max)
            return error_set(err, "the summary's %s is missing or out of range", field->key);
    }
    if (summary->mpi_s > summary->wall_s * ROUNDING || summary->slack_s > summary->mpi_s * ROUNDING)
        return error_set(err, "the summary's times contradict each other");
    return 0;
}

int summary_format(const struct summary *summary, char word[SUMMARY_MAX_BYTES], struct errmsg *err)
{
    if (validate(summary, err) < 0)
        return -1;
    codec_format(&codec, summary, 0, word, SUMMARY_MAX_BYTES);
    return 0;
}

int summary_parse(const char *comment, struct summary *summary, struct errmsg *err)
{
    struct summary parsed = summary_unmeasured();
    int groups = codec_parse(&codec, comment, &parsed, err);
    if (groups <= 0)
        return groups;
    if (validate(&parsed, err) < 0)
        return -1;
    *summary = parsed;
    return 1;
}

void summary_merge(struct summary *summary, const struct summary *other)
{
    struct summary best = summary_outweighs(other, summary) ? *other : *summary;
    if (!isnan(summary->allocated_cpu_s + other->allocated_cpu_s)) {
        best.allocated_cpu_s = summary->allocated_cpu_s + other->allocated_cpu_s;
        best.slack_cpu_s = summary->slack_cpu_s + other->slack_cpu_s;
        best.working_cpu_s = summary->working_cpu_s + other->working_cpu_s;
    }
    *summary = best;
}
