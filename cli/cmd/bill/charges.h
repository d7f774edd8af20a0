/* Jobs' charges, and their sums by user and by account. */
#ifndef WEFT_CLI_CMD_BILL_CHARGES_H
#define WEFT_CLI_CMD_BILL_CHARGES_H

#include "cli/lib/sacct.h"
#include "common/io/json/names.h"
#include "model/analysis/job_sums.h"

/* What a job's charge is based on. */
enum evidence {
    EVIDENCE_MEASURED,
    EVIDENCE_SELF_REPORTED,
    /* These pay the usual price. */
    EVIDENCE_NO_RECORD,
    EVIDENCE_NO_ESTIMATE,
    EVIDENCE_DAMAGED
};
extern const char *const evidence_names[];

struct job_charge {
    char *id, *name;
    const char *user, *account;
    double cores; /* its billing resources */
    double hours;
    double shared_hours; /* NAN if it is not known */
    struct interval slowdown;
    double usage_factor;
    double cpus;
    long end;
    double usual, charge;
    double waived_min; /* of its time, times the usage factor */
    enum evidence evidence;
};

struct charge_sum {
    struct named named;
    size_t jobs, without_estimate;
    double usual, charge;
};

enum grouping {
    BY_JOB,
    BY_USER,
    BY_ACCOUNT,
    BY_ALL
};

/* Set `rate` and `by`, and leave the rest zero. */
struct bill {
    double rate; /* the price of a core-hour */
    int by;      /* the enum grouping to print */
    VECTOR(struct job_charge) jobs;
    struct names users, accounts; /* of struct charge_sum, sorted by name */
    struct charge_sum total;
    struct names usage_factors; /* of each QOS, once a job has named one */
};

/* Fills the bill from sacct, and warns of each damaged record. */
int bill_read(struct bill *bill, const struct sacct_query *query, struct errmsg *err);
void bill_clear(struct bill *bill);

static inline bool evidence_has_estimate(enum evidence evidence)
{
    return evidence < EVIDENCE_NO_RECORD;
}

#endif
