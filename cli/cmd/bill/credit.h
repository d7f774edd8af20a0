/* Credits what a bill has waived to the GrpTRESMins of each job's account, and of its parents. */
#ifndef WEFT_CLI_CMD_BILL_CREDIT_H
#define WEFT_CLI_CMD_BILL_CREDIT_H

#include "cli/cmd/bill/charges.h"
#include "cli/lib/page/page.h"

struct credit_options {
    const char *record_path; /* NULL for the one in StateSaveLocation */
    bool applies;            /* otherwise nothing is changed */
};

/* Also prints what it has done, or would do. */
int credit_accounts(const struct bill *bill, struct credit_options options,
                    struct page_options output, struct errmsg *err);

#endif
