/* The accounts' GrpTRESMins on this cluster, read and changed with sacctmgr. */
#ifndef WEFT_CLI_CMD_BILL_ACCOUNTS_H
#define WEFT_CLI_CMD_BILL_ACCOUNTS_H

#include "common/io/json/names.h"
#include "common/util/error.h"

enum credited_tres {
    TRES_CPU,
    TRES_BILLING,
    TRES_COUNT
};
extern const char *const credited_tres_names[];

#define NO_LIMIT (-1)

struct account {
    struct named named;
    struct account *parent; /* NULL for the root */
    long limit_min[TRES_COUNT];
    bool exists;
};

struct account_limits {
    char cluster[128];
    struct names accounts; /* of struct account */
};

/* Start with all zero, and call names_clear() on `accounts` even after a failure. */
int account_limits_read(struct account_limits *limits, struct errmsg *err);

/* An account that does not exist has no limits. Returns NULL if memory runs out. */
struct account *account_find(struct account_limits *limits, const char *name);

int account_set_limit(const struct account_limits *limits, struct account *account,
                      enum credited_tres tres, long minutes, struct errmsg *err);

#endif
