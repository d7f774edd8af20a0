#include "cli/lib/speedup/speedup_row.h"

#include <math.h>
#include <strings.h>

#include "model/profile/profile.h"

int speedup_row_read(struct table *table, struct speedup_row *row, struct errmsg *err)
{
    *row =
        (struct speedup_row){table_text(table, COLUMN_JOB), table_text(table, COLUMN_PARTNER), NAN};
    if (!*row->job)
        return table_refuse(table, err, "the job has no name");
    if (strcasecmp(row->job, SPEEDUP_IDLE_NAME) == 0)
        return table_refuse(table, err, "'%s' is reserved for an empty lane; rename the job",
                            row->job);
    if (!*row->partner)
        return table_refuse(table, err, "'%.64s' has no partner; for an empty lane, write '%s'",
                            row->job, SPEEDUP_IDLE_NAME);
    if (strcasecmp(row->partner, SPEEDUP_IDLE_NAME) == 0)
        row->partner = NULL;
    if (table_is_missing(table, COLUMN_SPEEDUP))
        return 0;
    return table_number(table, COLUMN_SPEEDUP, SPEEDUP_MIN, SPEEDUP_MAX, &row->speedup, err);
}
