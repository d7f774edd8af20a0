/* A feature's own part of `weft report`. Each is listed in cli/cmd/report/report.c.
 *
 * A job wrote the report, so any key may be missing or of the wrong type. The getters in
 * common/io/json/record.h allow for that.
 */
#ifndef WEFT_CLI_CMD_REPORT_SECTION_H
#define WEFT_CLI_CMD_REPORT_SECTION_H

#include "cli/lib/page/page.h"
#include "cli/lib/report/report.h"

struct report_section {
    /* Adds a heading and a few lines, or nothing if the run did not use the feature. Called for
     * the terminal, where all must fit on a screen, and for HTML; see page_is_detailed(). */
    void (*describe)(const struct report *report, struct page *page);
    /* Adds the feature's keys to the object that --json prints. */
    void (*summarise)(const struct report *report, json_object *summary);
};

extern const struct report_section report_section_criticality, report_section_energy,
    report_section_balance, report_section_sharing;

#endif
