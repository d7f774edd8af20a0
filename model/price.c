#include "model/price.h"

#include <math.h>

#define LEAST_CHARGE 1e-4

double price_of_run(double cores, double hours, double performance)
{
    double hours_alone = hours * performance;
    return performance * cores * hours_alone;
}

double price_charge(const struct account *account, double self_reported_cap_pct)
{
    double charge = price_of_run(1, 1, account_speed(account));
    if (account->basis == PROGRESS_HEARTBEAT) {
        struct account witnessed = {.shared_s = account->shared_s,
                                    .withheld_s = account->withheld_s};
        double witnessed_charge = price_of_run(1, 1, account_speed(&witnessed));
        charge = fmax(charge, witnessed_charge * (1 - self_reported_cap_pct / 100));
    }
    return fmax(charge, LEAST_CHARGE);
}

double price_of_job(double cores, double elapsed_s, const struct account *account)
{
    double charge = account_has_estimate(account) ? account->charge : 1;
    double waived_s = fmin(account->shared_s, elapsed_s) * (1 - charge);
    return cores * (elapsed_s - waived_s) / 3600;
}
