#include "cli/cmd/bill/accounts.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "cli/lib/sacct.h"
#include "cli/lib/sacctmgr.h"
#include "cli/lib/scontrol.h"
#include "node/proc/child.h"

const char *const credited_tres_names[] = {"cpu", "billing", NULL};

struct account *account_find(struct account_limits *limits, const char *name)
{
    struct account *account = names_get(&limits->accounts, name, sizeof *account);
    for (int tres = 0; account && !account->exists && tres < TRES_COUNT; tres++)
        account->limit_min[tres] = NO_LIMIT;
    return account;
}

static int add_association(char *const fields[], void *limits, struct errmsg *err)
{
    enum {
        ACCOUNT,
        USER,
        PARENT,
        LIMITS
    };
    if (*fields[USER])
        return 0;
    struct account *account = account_find(limits, fields[ACCOUNT]);
    if (!account || (*fields[PARENT] && !(account->parent = account_find(limits, fields[PARENT]))))
        return error_set(err, "out of memory");
    account->exists = true;
    for (int tres = 0; tres < TRES_COUNT; tres++) {
        double minutes = sacct_tres(fields[LIMITS], credited_tres_names[tres]);
        account->limit_min[tres] = minutes >= 0 && minutes < 0x1p53 ? (long)minutes : NO_LIMIT;
    }
    return 0;
}

int account_limits_read(struct account_limits *limits, struct errmsg *err)
{
    char cluster[sizeof limits->cluster + 16];
    if (scontrol_config("ClusterName", limits->cluster, sizeof limits->cluster, err) < 0)
        return -1;
    snprintf(cluster, sizeof cluster, "cluster=%s", limits->cluster);
    if (sacctmgr_read((const char *[]){"associations", cluster, NULL},
                      "Account,User,ParentName,GrpTRESMins", add_association, limits, err) < 0)
        return error_wrap(err, "failed to read the accounts' limits");
    return 0;
}

int account_set_limit(const struct account_limits *limits, struct account *account,
                      enum credited_tres tres, long minutes, struct errmsg *err)
{
    char name[256], cluster[sizeof limits->cluster + 16], limit[64];
    /* sacctmgr would read such a name as a list, or as another name. */
    if (strpbrk(account->named.name, ",\"'") ||
        snprintf(name, sizeof name, "name=%s", account->named.name) >= (int)sizeof name)
        return error_set(err, "sacctmgr cannot be given the account '%.64s'", account->named.name);
    snprintf(cluster, sizeof cluster, "cluster=%s", limits->cluster);
    snprintf(limit, sizeof limit, "GrpTRESMins=%s=%ld", credited_tres_names[tres], minutes);
    char *answer = child_output((const char *[]){"sacctmgr", "--immediate", "modify", "account",
                                                 "where", name, cluster, "set", limit, NULL},
                                err);
    if (!answer)
        return error_wrap(err, "failed to set %s for the account %.64s", limit,
                          account->named.name);
    free(answer);
    account->limit_min[tres] = minutes;
    return 0;
}
