/* How well the run predicted which ranks the others would wait for. */
#include "cli/cmd/report/section.h"

static void describe(const struct report *report, struct page *page)
{
    json_object *scores = report_value(report, "criticality");
    if (!page_is_detailed(page) || !json_object_is_type(scores, json_type_object))
        return;
    page_heading(page, "Predicting the critical ranks");
    page_paragraph(
        page,
        "Made a prediction for %s of the imbalanced phases: %s false positives, %s false "
        "negatives.",
        page_percent(record_number(scores, "coverage")).text,
        page_percent(record_number(scores, "false_positive_rate")).text,
        page_percent(record_number(scores, "false_negative_rate")).text);
    json_object *baseline = record_member(scores, "last_collective", json_type_object);
    if (baseline)
        page_paragraph(
            page,
            "There were %s such phases. Predicting each from the previous one would have "
            "given %s false positives and %s false negatives.",
            page_number(record_number(scores, "phases"), 0).text,
            page_percent(record_number(baseline, "false_positive_rate")).text,
            page_percent(record_number(baseline, "false_negative_rate")).text);
}

static void summarise(const struct report *report, json_object *summary)
{
    json_object_object_add(summary, "criticality",
                           json_object_get(report_value(report, "criticality")));
}

const struct report_section report_section_criticality = {describe, summarise};
