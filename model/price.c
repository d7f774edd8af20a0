#include "model/price.h"

#include <math.h>

#define LEAST_CHARGE 1e-4

double price_of_run(double cores, double hours, double performance)
{
    double hours_alone = hours * performance;
    return performance * cores * hours_alone;
}

double price_charge(const struct account *account, double cap_pct)
{
    struct account withheld = {.shared_s = account->shared_s, .withheld_s = account->withheld_s};
    double least = price_of_run(1, 1, account_speed(&withheld)) * (1 - cap_pct / 100);
    return fmax(price_of_run(1, 1, account_speed(account)), fmax(least, LEAST_CHARGE));
}

double price_of_job(double cores, double elapsed_s, const struct account *account)
{
    double charge = account_has_estimate(account) ? account->charge : 1;
    double waived_s = fmin(account->shared_s, elapsed_s) * (1 - charge);
    return cores * (elapsed_s - waived_s) / 3600;
}
