/* What sharing its nodes cost the job. The report does not identify the partner. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "cli/cmd/report/section.h"
#include "cli/lib/json.h"

static void describe_cost(json_object *sharing, struct page *page)
{
    const char *source =
        record_flag(sharing, "self_reported") ? "self-reported" : "measured by the node";
    double degradation = record_number(sharing, "degradation");
    double withheld_s = record_number(sharing, "withheld_s");
    if (isfinite(degradation))
        page_paragraph(
            page, "The partner cost %s of this job's speed (95%% interval: %s to %s; %s).",
            page_percent(degradation).text, page_percent(record_number(sharing, "low")).text,
            page_percent(record_number(sharing, "high")).text, source);
    if (withheld_s > 0)
        page_paragraph(page, "It was throttled for %s to protect its partner.",
                       page_seconds(withheld_s).text);
    page_paragraph(page, "It had a partner for %s, %s %s of the usual price.",
                   page_seconds(record_number(sharing, "shared_s")).text,
                   isfinite(record_number(sharing, "speed"))
                       ? "which is charged at"
                       : "with too few samples for an estimate, and so pays",
                   page_percent(record_number(sharing, "charge")).text);
    if (degradation > 0 && record_number(sharing, "charge") >= 1)
        page_paragraph(page, "The site gives no discount for a slowdown that is %s.", source);
}

static void list_controls(json_object *target, char *text, size_t size)
{
    json_object *controls = record_member(target, "controls", json_type_array);
    *text = '\0';
    for (size_t i = 0; controls && i < json_object_array_length(controls); i++) {
        const char *name = json_object_get_string(json_object_array_get_idx(controls, i));
        size_t length = strlen(text);
        snprintf(text + length, size - length, "%s%s", i ? ", " : "", name ? name : "?");
    }
}

static void describe_protection(json_object *target, bool has_deadline, struct page *page)
{
    double allowed = record_number(target, "percent") / 100;
    double protected_s = record_number(target, "protected_s");
    double loss = record_number(target, "lost_s") / protected_s;
    if (!isfinite(loss)) {
        page_notice(page,
                    "The protection target of %s was not enforced: the node could not measure the "
                    "job's progress.",
                    page_percent(allowed).text);
        return;
    }
    if (!has_deadline)
        page_prose(page, loss <= allowed ? PROSE_PARAGRAPH : PROSE_NOTICE,
                   "Protection target: a loss of at most %s; lost %s. The target "
                   "%s, and held in %s of %s seconds.",
                   page_percent(allowed).text, page_percent(loss).text,
                   loss <= allowed ? "was met" : "was missed",
                   page_number(record_number(target, "intervals_kept"), 0).text,
                   page_number(record_number(target, "intervals"), 0).text);
    char controls[128];
    list_controls(target, controls, sizeof controls);
    page_paragraph(page, "The partner gave up %s of its time. Controls: %s.",
                   page_percent(record_number(target, "partner_withheld_s") / protected_s).text,
                   controls);
    double predicted_s = record_number(target, "predicted_wall_s");
    if (isfinite(predicted_s))
        page_paragraph(page, "At half-way, the run was predicted to take %s.",
                       page_seconds(predicted_s).text);
}

/* NAN on nodes without tiers. */
static double fast_tier_share(const struct report *report)
{
    double fast = 0, slow = 0;
    for (size_t i = 0; i < report->ranks.count; i++) {
        json_object *tiers = report_rank_value(report, i, "memory_tiers");
        fast += fmax(record_number(tiers, "fast_bytes"), 0);
        slow += fmax(record_number(tiers, "slow_bytes"), 0);
    }
    return fast / (fast + slow);
}

static void describe(const struct report *report, struct page *page)
{
    json_object *sharing = report_value(report, "sharing");
    bool has_partner = json_object_is_type(sharing, json_type_object);
    double left_s = record_number(report->job, "deadline_left_s"), share = fast_tier_share(report);
    if (has_partner || isfinite(left_s) || isfinite(share))
        page_heading(page, "Sharing");
    if (has_partner)
        describe_cost(sharing, page);
    if (isfinite(left_s))
        page_prose(page, left_s >= 0 ? PROSE_PARAGRAPH : PROSE_NOTICE, "The deadline was %s by %s.",
                   left_s >= 0 ? "met" : "missed", page_seconds(fabs(left_s)).text);
    json_object *target = record_member(sharing, "promise", json_type_object);
    if (target)
        describe_protection(target, isfinite(left_s), page);
    if (isfinite(share))
        page_paragraph(page,
                       "At the end, %s of its memory was in the fast tier, and %s in the slow one.",
                       page_percent(share).text, page_percent(1 - share).text);
}

static void summarise(const struct report *report, json_object *summary)
{
    json_object *sharing = report_value(report, "sharing");
    if (json_object_is_type(sharing, json_type_object))
        json_object_object_add(summary, "sharing", json_object_get(sharing));
    if (isfinite(record_number(report->job, "deadline_left_s")))
        json_put_number(summary, "deadline_left_s", record_number(report->job, "deadline_left_s"));
    if (isfinite(fast_tier_share(report)))
        json_put_number(summary, "fast_tier_share", fast_tier_share(report));
}

const struct report_section report_section_sharing = {describe, summarise};
