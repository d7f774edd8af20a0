#include "model/interference/price.h"

#include <math.h>

#define MIN_CHARGE 1e-4

double price_of_run(double cores, double hours, double performance)
{
    double hours_alone = hours * performance;
    return performance * cores * hours_alone;
}

double price_charge(const struct sharing_usage *usage, double cap_pct)
{
    struct sharing_usage withheld = {.shared_s = usage->shared_s, .withheld_s = usage->withheld_s};
    double capped = price_of_run(1, 1, sharing_usage_speed(&withheld)) * (1 - cap_pct / 100);
    return fmax(price_of_run(1, 1, sharing_usage_speed(usage)), fmax(capped, MIN_CHARGE));
}

double price_of_job(double cores, double elapsed_s, const struct sharing_usage *usage)
{
    double charge = sharing_usage_has_estimate(usage) ? usage->charge : 1;
    double waived_s = fmin(usage->shared_s, elapsed_s) * (1 - charge);
    return cores * (elapsed_s - waived_s) / 3600;
}
