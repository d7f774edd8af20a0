/* The record of which jobs have been credited to which limits. doc/sharing.md gives its format.
 *
 * A credit is written as pending before its limit is changed, and as done afterwards. So after a
 * crash, the limit shows whether it was made. */
#ifndef WEFT_CLI_CMD_BILL_CREDIT_RECORD_H
#define WEFT_CLI_CMD_BILL_CREDIT_RECORD_H

#include "cli/cmd/bill/accounts.h"

/* One change of one limit. */
struct credit {
    struct account *account;
    enum credited_tres tres;
    long old_min, new_min;
    enum {
        CREDIT_PENDING,
        CREDIT_DONE,
        CREDIT_DROPPED /* it was never made, and is not saved */
    } state;
    VECTOR(struct credited_job {
        char id[32];
        long end; /* tells the runs of a requeued job apart */
        double minutes;
    })
    jobs;
};

/* All zero is empty. */
struct credit_record {
    VECTOR(struct credit) credits;
};

/* A missing file is an empty record. Call credit_record_clear() even after a failure. */
int credit_record_load(struct credit_record *record, const char *path,
                       struct account_limits *limits, struct errmsg *err);
int credit_record_save(const struct credit_record *record, const char *path, struct errmsg *err);
void credit_record_clear(struct credit_record *record);

#endif
