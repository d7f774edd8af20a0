/* A feature's own part of `weft report`.
 *
 * Define `const struct report_section report_section_NAME` in cli/report/NAME.c, add that file to
 * cli_weft_SOURCES, and add NAME to REPORT_SECTIONS.
 *
 * A report is a file that a job wrote, so any key may be missing or of the wrong type. The getters
 * in common/io/json/record.h allow for that.
 */
#ifndef WEFT_CLI_REPORT_SECTION_H
#define WEFT_CLI_REPORT_SECTION_H

#include <json-c/json.h>

#include "cli/page.h"
#include "common/io/json/record.h"

struct report;

/* The report's top-level value for a feature's key; NULL if there is none. The report owns it. */
json_object *report_value(const struct report *report, const char *key);

/* Ranks are indexed from 0 to below report_rank_count(), in ascending order of their numbers. */
size_t report_rank_count(const struct report *report);

struct report_rank {
    int number;
    const char *host;
    double wall_s, mpi_s;
    double slack_s; /* NAN if it was not measured */
};
struct report_rank report_rank(const struct report *report, size_t index);

/* A rank's value for a feature's key; NULL if there is none. It is parsed on demand, and lasts
 * only until the next call, so that a large report stays small in memory. */
json_object *report_rank_value(const struct report *report, size_t index, const char *key);

struct report_section {
    /* Adds a heading and a few lines, or nothing if the run did not use the feature. Called for
     * the terminal, where all must fit on a screen, and for HTML; see page_is_html(). */
    void (*describe)(const struct report *report, struct page *page);
    /* Adds the feature's keys to the object that --json prints. */
    void (*summarise)(const struct report *report, json_object *summary);
};

#endif
