#include "model/analysis/job_sums.h"

#include <math.h>

#include <gsl/gsl_cdf.h>

#define CLEAR_SLOWDOWN 0.05
#define TABLED_FREEDOMS 200

static const struct interval unknown = {NAN, NAN, NAN};

/* GSL takes microseconds for each, and a million jobs may ask. */
double interval_factor(double degrees_of_freedom)
{
    static double factors[TABLED_FREEDOMS + 1];
    if (!(degrees_of_freedom >= 1))
        return NAN;
    int freedom = (int)fmin(degrees_of_freedom, TABLED_FREEDOMS);
    if (factors[freedom] == 0)
        factors[freedom] = gsl_cdf_tdist_Pinv(0.975, freedom);
    return factors[freedom];
}

static void add_share(struct share_sums *sums, double whole, double share)
{
    if (!(whole > 0) || isnan(share))
        return;
    double part = whole * fmin(share, 1);
    sums->jobs++;
    sums->whole += whole;
    sums->part += part;
    sums->whole_squares += whole * whole;
    sums->products += whole * part;
    sums->part_squares += part * part;
}

double job_sums_add(struct job_sums *sums, double cpus, double elapsed_s, bool on_lanes,
                    const struct summary *summary)
{
    double allocated_s = cpus * elapsed_s, waited_s = sums->waiting.part;
    sums->jobs++;
    sums->allocated_s += allocated_s;
    sums->lane_jobs += on_lanes;
    sums->lane_allocated_s += on_lanes ? allocated_s : 0;
    if (!summary)
        return 0;
    /* Steps that overlap may each claim the same CPUs. */
    if (summary->allocated_cpu_s > 0) {
        double covered_s = fmin(summary->allocated_cpu_s, allocated_s);
        add_share(&sums->waiting, covered_s, summary->slack_cpu_s / summary->allocated_cpu_s);
        add_share(&sums->working, covered_s, summary->working_cpu_s / covered_s);
    } else {
        add_share(&sums->waiting, cpus * fmin(summary->wall_s, elapsed_s),
                  summary->slack_s / summary->wall_s);
    }
    return sums->waiting.part - waited_s;
}

void job_sums_add_slowed(struct job_sums *sums, enum slowdown_basis basis, struct interval slowdown,
                         double allocated_s)
{
    sums->slowed_jobs[basis]++;
    sums->lost_s.value += slowdown.value * allocated_s;
    sums->lost_s.low += slowdown.low * allocated_s;
    sums->lost_s.high += slowdown.high * allocated_s;
}

double job_sums_coverage(const struct job_sums *sums)
{
    return sums->allocated_s > 0 ? sums->waiting.whole / sums->allocated_s : NAN;
}

/* The ratio estimator of survey sampling. Its error applies only to what was not measured. */
static struct interval estimate_share(const struct share_sums *sums, double allocated_s)
{
    if (sums->jobs == 0)
        return unknown;
    double share = sums->part / sums->whole, margin = 1;
    double residuals =
        sums->part_squares - 2 * share * sums->products + share * share * sums->whole_squares;
    if (sums->jobs > 1)
        margin = interval_factor(sums->jobs - 1) *
                 sqrt(fmax(residuals, 0) * sums->jobs / (sums->jobs - 1)) / sums->whole;
    double unmeasured = fmax(1 - sums->whole / allocated_s, 0);
    margin /= sqrt(fmax(unmeasured, 1e-9)); /* the rest is itself a sample of jobs */
    return (struct interval){share, share - unmeasured * fmin(margin, share),
                             share + unmeasured * fmin(margin, 1 - share)};
}

struct interval job_sums_cpu_efficiency(const struct job_sums *sums)
{
    return estimate_share(&sums->working, sums->allocated_s);
}

struct interval job_sums_waiting_s(const struct job_sums *sums)
{
    double high = estimate_share(&sums->waiting, sums->allocated_s).high;
    return isnan(high) ? unknown
                       : (struct interval){sums->waiting.part, sums->waiting.part,
                                           fmax(high * sums->allocated_s, sums->waiting.part)};
}

struct interval job_sums_gain_s(const struct job_sums *sums)
{
    double margin = sqrt(sums->gain_margin_squares);
    return sums->compared_jobs == 0
               ? unknown
               : (struct interval){sums->gain_s, sums->gain_s - margin, sums->gain_s + margin};
}

unsigned job_sums_slowed_jobs(const struct job_sums *sums)
{
    unsigned jobs = 0;
    for (int basis = 0; basis < SLOWDOWN_BASIS_COUNT; basis++)
        jobs += sums->slowed_jobs[basis];
    return jobs;
}

struct interval sharing_slowdown(const struct sharing_usage *usage)
{
    if (!sharing_usage_has_estimate(usage))
        return unknown;
    struct sharing_usage least = *usage, most = *usage;
    least.slowdown.degradation = usage->slowdown.low;
    most.slowdown.degradation = usage->slowdown.high;
    return (struct interval){1 - sharing_usage_speed(usage), 1 - sharing_usage_speed(&least),
                             1 - sharing_usage_speed(&most)};
}

bool slowdown_is_clear(struct interval slowdown)
{
    return slowdown.low > CLEAR_SLOWDOWN;
}
