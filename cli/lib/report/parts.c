#include "cli/lib/report/parts.h"

#include <stdlib.h>
#include <string.h>

#include "common/report/parts.h"
#include "common/util/json_writer.h"

#define SIZE_KEY "\"size\":"
#define PARTS_KEY ",\"parts\":true"

static void put_text(void *joined, const char *text, size_t length)
{
    json_write_raw(joined, text, length);
}

/* The number of ranks, or 0 unless the first line is that of a report with parts. */
static int size_if_parted(const char *text, size_t line_bytes)
{
    const char *key = memmem(text, line_bytes, SIZE_KEY, strlen(SIZE_KEY));
    if (!key || key < text + REPORT_STATUS_BYTES ||
        !memmem(text, line_bytes, PARTS_KEY, strlen(PARTS_KEY)))
        return 0;
    long size = strtol(key + strlen(SIZE_KEY), NULL, 10);
    return size > 0 && size <= INT_MAX ? (int)size : 0;
}

int report_text_add_parts(char **text, size_t *length, const char *path, struct errmsg *err)
{
    size_t line_bytes = strcspn(*text, "\n") + 1;
    struct json_writer joined = {0};
    struct rank_lines lines = {
        .put = put_text, .context = &joined, .size = size_if_parted(*text, line_bytes)};
    struct report_status status;
    if (lines.size == 0 || line_bytes > *length || !report_status_parse(*text, &status))
        return 0;
    if (rank_lines_open(&lines) < 0)
        return error_set(err, "out of memory");

    struct report_parts parts;
    report_parts_init(&parts, path, &status);
    json_write_raw(&joined, *text, line_bytes);
    rank_lines_add_parts(&lines, &parts);
    bool has_parts = lines.count > 0;
    /* The report's own lines may be older than the parts'. */
    if (has_parts)
        rank_lines_add_file(&lines, path, &status);
    json_write_raw(&joined, REPORT_TAIL, strlen(REPORT_TAIL));
    rank_lines_close(&lines);
    if (joined.failed || !has_parts) {
        json_writer_clear(&joined);
        return has_parts ? error_set(err, "out of memory") : 0;
    }

    char start[REPORT_STATUS_BYTES + 1];
    status.finished = lines.finished;
    status.complete = lines.finished == lines.size;
    report_status_format(&status, start);
    /* The format's number is left for the reader to check. */
    size_t format_bytes = strcspn(start, ",");
    if (strcspn(joined.text, ",") == format_bytes)
        memcpy(joined.text + format_bytes, start + format_bytes,
               REPORT_STATUS_BYTES - format_bytes);
    free(*text);
    *text = joined.text;
    *length = joined.length;
    return 0;
}
