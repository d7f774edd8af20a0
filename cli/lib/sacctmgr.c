#include "cli/lib/sacctmgr.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "node/proc/child.h"

#define MAX_WORDS 4

int sacctmgr_read(const char *const words[], const char *format, row_visitor *visit, void *context,
                  struct errmsg *err)
{
    char option[256];
    snprintf(option, sizeof option, "format=%s", format);
    const char *argv[MAX_WORDS + 6] = {"sacctmgr", "--noheader", "--parsable2", "show"};
    size_t count = 4, field_count = rows_count_fields(format);
    for (size_t i = 0; i < MAX_WORDS && words[i]; i++)
        argv[count++] = words[i];
    argv[count] = option;

    char *text = child_output(argv, err);
    int status = text ? 0 : -1;
    for (char *rest = text, *line; status == 0 && (line = strsep(&rest, "\n"));) {
        char *fields[ROWS_MAX_FIELDS];
        for (size_t i = 0; i + 1 < field_count; i++)
            fields[i] = strsep(&line, "|");
        fields[field_count - 1] = line;
        if (line && *fields[0])
            status = visit(fields, context, err);
    }
    free(text);
    return status;
}
