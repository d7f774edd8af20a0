/* The job's energy, and the effects of sleeping and frequency control. */
#include <math.h>

#include "cli/cmd/report/section.h"
#include "cli/lib/json.h"

/* A frequency this far above the request suggests that a governor or the firmware overrides it. */
#define OVERRIDDEN_RATIO 1.15

enum metric {
    SLEPT_S,
    SLEEP_LATE_S,
    SCAVENGED_S,
    LOWERED_S,
    DVFS_LATE_S,
    SLOWED_PHASES,
    BACKOFFS,
    REQUESTED_KHZ,
    ACHIEVED_KHZ,
    METRIC_COUNT
};

static const struct {
    const char *mode, *key;
} keys[METRIC_COUNT] = {
    [SLEPT_S] = {"sleep", "slept_s"},          [SLEEP_LATE_S] = {"sleep", "late_s"},
    [SCAVENGED_S] = {"sleep", "scavenged_s"},  [LOWERED_S] = {"dvfs", "lowered_s"},
    [DVFS_LATE_S] = {"dvfs", "late_s"},        [SLOWED_PHASES] = {"dvfs", "slowed_phases"},
    [BACKOFFS] = {"dvfs", "backoffs"},         [REQUESTED_KHZ] = {"dvfs", "requested_khz"},
    [ACHIEVED_KHZ] = {"dvfs", "achieved_khz"},
};

/* Over the ranks that give the metric. */
struct sum {
    double value, ranks, wall_s, slack_s;
};

static void add_up(const struct report *report, struct sum sums[METRIC_COUNT])
{
    for (size_t i = 0; i < report->ranks.count; i++) {
        const struct rank_time *time = &report->ranks.items[i].time;
        json_object *mode = NULL;
        for (int metric = 0; metric < METRIC_COUNT; metric++) {
            if (metric == SLEPT_S || metric == LOWERED_S)
                mode = report_rank_value(report, i, keys[metric].mode);
            double value = record_number(mode, keys[metric].key);
            if (!isfinite(value))
                continue;
            sums[metric].value += value;
            sums[metric].ranks++;
            sums[metric].wall_s += time->wall_s;
            sums[metric].slack_s += time->slack_s;
        }
    }
}

static double mean(struct sum sum)
{
    return sum.value / sum.ranks;
}

static void describe_joules(json_object *energy, struct page *page)
{
    double joules = record_number(energy, "joules");
    const char *reason = record_text(energy, "reason");
    if (!isfinite(joules))
        page_paragraph(page, "Energy is unavailable: %s.", reason ? reason : "it was not measured");
    else if (record_flag(energy, "node_wide"))
        page_paragraph(page,
                       "%.1f J, node-wide: RAPL also counts whatever else ran on the same "
                       "packages.",
                       joules);
    else
        page_paragraph(page, "%.1f J, measured by RAPL on the job's own packages.", joules);
}

static void describe_dvfs(const struct sum *sums, struct page *page)
{
    page_paragraph(page,
                   "Cores were slowed for %s of their time, in waits and in %s phases. "
                   "Estimated delay: %s.",
                   page_percent(sums[LOWERED_S].value / sums[LOWERED_S].wall_s).text,
                   page_number(sums[SLOWED_PHASES].value, 0).text,
                   page_seconds(sums[DVFS_LATE_S].value).text);
    double requested_khz = mean(sums[REQUESTED_KHZ]), achieved_khz = mean(sums[ACHIEVED_KHZ]);
    if (achieved_khz > OVERRIDDEN_RATIO * requested_khz)
        page_notice(page,
                    "%.2f GHz was requested but %.2f GHz achieved: a governor or the "
                    "firmware may override the limit.",
                    requested_khz / 1e6, achieved_khz / 1e6);
    else if (isfinite(requested_khz / achieved_khz))
        page_paragraph(page, "While slowed, %.2f GHz was requested and %.2f GHz achieved.",
                       requested_khz / 1e6, achieved_khz / 1e6);
    if (sums[BACKOFFS].value > 0)
        page_paragraph(page,
                       "%.0f phases were kept at full speed, to stay within the slowdown budget.",
                       sums[BACKOFFS].value);
}

static void describe(const struct report *report, struct page *page)
{
    struct sum sums[METRIC_COUNT] = {0};
    add_up(report, sums);
    json_object *energy = report_value(report, "energy");
    if (sums[SLEPT_S].ranks + sums[LOWERED_S].ranks == 0 &&
        !isfinite(record_number(energy, "joules")) && !(energy && page_is_detailed(page)))
        return;
    page_heading(page, "Energy");
    describe_joules(energy, page);
    if (sums[SLEPT_S].ranks > 0)
        page_paragraph(
            page, "The ranks slept for %s of their %s of slack. Estimated delay: %s a rank.",
            page_seconds(sums[SLEPT_S].value).text, page_seconds(sums[SLEPT_S].slack_s).text,
            page_seconds(mean(sums[SLEEP_LATE_S])).text);
    if (sums[SCAVENGED_S].value > 0)
        page_paragraph(page,
                       "Steps with --scavenge, and other niced work, ran for %s on their CPUs: %s "
                       "of the slack.",
                       page_seconds(sums[SCAVENGED_S].value).text,
                       page_percent(sums[SCAVENGED_S].value / sums[SCAVENGED_S].slack_s).text);
    if (sums[LOWERED_S].ranks > 0)
        describe_dvfs(sums, page);
}

static void summarise(const struct report *report, json_object *summary)
{
    struct sum sums[METRIC_COUNT] = {0};
    add_up(report, sums);
    json_object_object_add(summary, "energy", json_object_get(report_value(report, "energy")));
    for (int metric = 0; metric < METRIC_COUNT; metric++) {
        if (sums[metric].ranks == 0)
            continue;
        json_object *mode = record_member(summary, keys[metric].mode, json_type_object);
        json_put_number(mode ? mode : json_put_object(summary, keys[metric].mode), keys[metric].key,
                        metric >= REQUESTED_KHZ ? mean(sums[metric]) : sums[metric].value);
    }
}

const struct report_section report_section_energy = {describe, summarise};
