/* What a job pays when a partner slows it. */
#ifndef WEFT_MODEL_INTERFERENCE_PRICE_H
#define WEFT_MODEL_INTERFERENCE_PRICE_H

#include "common/comment/sharing_usage.h"

/* Breslow's equation 3.4, in core-hours. The job ran for `hours` at `performance` times its speed
 * with the other lane idle. It pays for the hours that it would have taken alone, less a discount
 * as large as the slowdown. */
double price_of_run(double cores, double hours, double performance);

/* The share of the usual price that the shared time costs: above 0, and at most 1.
 * A job can manipulate its measured progress, so the discount for that is at most `cap_pct`. */
double price_charge(const struct sharing_usage *usage, double cap_pct);

/* A whole job's price: the usage's charge for the shared time, and the usual one for the rest. */
double price_of_job(double cores, double elapsed_s, const struct sharing_usage *usage);

#endif
