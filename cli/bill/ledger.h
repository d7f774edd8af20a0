/* Jobs' charges, and their sums by user and by account. */
#ifndef WEFT_CLI_BILL_LEDGER_H
#define WEFT_CLI_BILL_LEDGER_H

#include "cli/bill/sacct.h"
#include "common/io/json/names.h"

/* What a job's charge rests on. */
enum evidence {
    EVIDENCE_MEASURED,
    EVIDENCE_SELF_REPORTED,
    /* These pay the usual price. */
    EVIDENCE_NO_RECORD,
    EVIDENCE_NO_ESTIMATE,
    EVIDENCE_DAMAGED
};
extern const char *const evidence_names[];

struct ledger_job {
    char *id, *name;
    const char *user, *account;
    double cores, hours;
    double shared_hours, slowdown; /* NAN if they are not known */
    double usual, charge;
    enum evidence evidence;
};

struct ledger_sum {
    struct named named;
    size_t jobs, without_estimate;
    double usual, charge;
};

/* All zero but for the rate is empty. */
struct ledger {
    double rate; /* the price of a core-hour */
    VECTOR(struct ledger_job) jobs;
    struct names users, accounts; /* of struct ledger_sum, sorted by name */
    struct ledger_sum total;
};

/* Fills the ledger from sacct, and warns of each damaged record. */
int ledger_read(struct ledger *ledger, const struct sacct_query *query, struct errmsg *err);
void ledger_clear(struct ledger *ledger);

static inline bool evidence_has_estimate(enum evidence evidence)
{
    return evidence < EVIDENCE_NO_RECORD;
}

#endif
