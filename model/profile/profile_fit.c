#include "model/profile/profile_fit.h"

#include <math.h>
#include <stdlib.h>

#include "common/util/array.h"
#include "common/util/median.h"
#include "model/profile/regression.h"

#define PAIR_VARIANCE (0.04 * 0.04) /* of the pair residual, in log speed */
#define IMPORTED_VARIANCE (0.05 * 0.05)
#define PINNED_VARIANCE 1e-8
#define MAX_PRESSURE 1.5
#define MIN_SENSITIVITY 0.05 /* a less sensitive application reports no pressures */
#define CLASS_CONFIDENCE 0.4 /* the confidence at which a measured gain decides the class */

/* A job that gains from half a socket was slowing its own ranks, and will slow a partner's. */
#define LOG_GAIN_OF_FULL_PRESSURE 0.55
#define OWN_PRESSURE_VARIANCE (0.2 * 0.2)

/* Reports from other users count once this many users have reported, and are clamped to within
 * MAX_FROM_MEDIAN of their median. So no single user can distort another's profile. */
#define MIN_OTHER_USERS 3
#define MAX_FROM_MEDIAN 0.3

static struct gaussian combine(struct gaussian a, struct gaussian b)
{
    double variance = 1 / (1 / a.variance + 1 / b.variance);
    return (struct gaussian){variance * (a.mean / a.variance + b.mean / b.variance), variance};
}

static enum profile_source source_of(const struct override *override)
{
    return override->pinned ? SOURCE_PINNED : SOURCE_IMPORTED;
}

static void apply_override(struct gaussian *estimate, const struct override *override, double value)
{
    if (!isnan(value))
        *estimate =
            (struct gaussian){value, override->pinned ? PINNED_VARIANCE : IMPORTED_VARIANCE};
}

/* The prior, before any run's rate is used. Also sets the class that it is based on. */
static struct prior choose_prior(const struct profile *profile, struct traits *traits)
{
    const struct override *override = &profile->override;
    traits->class = class_from_summaries(profile->runs, profile->run_count, profile->miss_scale,
                                         &traits->class_confidence);
    traits->class_source = traits->class == CLASS_UNKNOWN ? SOURCE_NONE : SOURCE_SUMMARY;
    if (override->class != CLASS_UNKNOWN) {
        traits->class = override->class;
        traits->class_confidence = override->pinned ? 1 : 0.8;
        traits->class_source = source_of(override);
    }
    bool sure = traits->class_confidence >= DECLARED_CONFIDENCE;
    struct prior prior = prior_of_class(sure ? traits->class : CLASS_UNKNOWN, traits->class_source);
    apply_override(&prior.log_gain, override, log(override->gain));
    apply_override(&prior.sensitivity, override, override->sensitivity);
    apply_override(&prior.pressure, override, override->pressure);
    if (!isnan(override->gain) || !isnan(override->sensitivity) || !isnan(override->pressure))
        prior.source = source_of(override);
    return prior;
}

/* Pressure reports */

static bool is_trusted(const struct profile *profile, const struct pressure_report *report)
{
    return report->uid == profile->key.uid || report->uid == PROFILE_ANY_USER;
}

/* The median of other users' reports, or NAN if there are too few. */
static double other_users_median(const struct profile *profile)
{
    double pressures[PROFILE_MAX_REPORTS];
    int count = 0;
    for (int i = 0; i < profile->report_count; i++)
        if (!is_trusted(profile, &profile->reports[i]))
            pressures[count++] = profile->reports[i].pressure;
    return count < MIN_OTHER_USERS ? NAN : median_by_sorting(pressures, count);
}

static struct gaussian combine_reports(const struct profile *profile, struct gaussian before)
{
    double median = other_users_median(profile);
    double weight = 1 / before.variance, sum = before.mean * weight;
    for (int i = 0; i < profile->report_count; i++) {
        const struct pressure_report *report = &profile->reports[i];
        double pressure = report->pressure;
        if (!is_trusted(profile, report)) {
            if (isnan(median))
                continue;
            pressure = MIN(MAX(pressure, median - MAX_FROM_MEDIAN), median + MAX_FROM_MEDIAN);
        }
        weight += report->weight;
        sum += report->weight * pressure;
    }
    return (struct gaussian){sum / weight, 1 / weight};
}

/* Reuses this reporter's slot; all profiles of one other user share a slot. Otherwise appends a
 * slot or, if they are full, evicts the report with the lowest weight. */
static struct pressure_report *find_report_slot(struct profile *profile,
                                                const struct pressure_report *report)
{
    struct pressure_report *weakest = profile->reports;
    for (int i = 0; i < profile->report_count; i++) {
        struct pressure_report *slot = &profile->reports[i];
        if (slot->id == report->id || (slot->uid == report->uid && !is_trusted(profile, slot)))
            return slot;
        if (slot->weight < weakest->weight)
            weakest = slot;
    }
    if (profile->report_count == PROFILE_MAX_REPORTS)
        return weakest;
    if (!profile->reports &&
        !(profile->reports = calloc(PROFILE_MAX_REPORTS, sizeof *profile->reports)))
        return NULL;
    return &profile->reports[profile->report_count++];
}

/* Traits */

static void update_pressure(struct profile *profile, struct prior prior)
{
    struct traits *traits = &profile->traits;
    bool overridden = !isnan(profile->override.pressure);
    enum profile_source source = prior.source;
    if (!overridden && traits->gain.source >= SOURCE_IMPORTED) {
        double pressure = log(traits->gain.value) / LOG_GAIN_OF_FULL_PRESSURE;
        double variance = OWN_PRESSURE_VARIANCE / MAX(traits->gain.confidence, 0.01);
        prior.pressure = combine(prior.pressure, (struct gaussian){pressure, variance});
        source = traits->gain.source;
    }
    profile->prior_pressure = MIN(MAX(prior.pressure.mean, 0), MAX_PRESSURE);
    if (!overridden || !profile->override.pinned) {
        struct gaussian reported = combine_reports(profile, prior.pressure);
        if (reported.variance < 0.99 * prior.pressure.variance)
            source = SOURCE_PAIRINGS;
        prior.pressure = reported;
    }
    prior.pressure.mean = MIN(MAX(prior.pressure.mean, 0), MAX_PRESSURE);
    prior.source = source;
    traits->pressure = traits_of_prior(&prior).pressure;
}

static void update_class(struct profile *profile)
{
    struct traits *traits = &profile->traits;
    if (traits->class_source == SOURCE_PINNED || traits->gain.source <= traits->class_source ||
        traits->gain.confidence < CLASS_CONFIDENCE)
        return;
    enum job_class class =
        class_from_traits(traits->gain.value, traits->pressure.value, traits->class);
    /* That class rests on the gain alone, which is extrapolated without a compact run. */
    bool doubtful = class == CLASS_NETWORK && traits->class != class && !profile->has_baseline;
    traits->class = doubtful ? CLASS_COMPUTE : class;
    traits->class_confidence = traits->gain.confidence;
    traits->class_source = traits->gain.source;
}

void profile_update_pressure(struct profile *profile, const struct pressure_report *report)
{
    struct pressure_report *slot = report->weight > 0 ? find_report_slot(profile, report) : NULL;
    if (!slot)
        return;
    *slot = *report;
    update_pressure(profile, choose_prior(profile, &profile->traits));
    update_class(profile);
}

/* Partners */

struct partner {
    profile_id id;
    double pressure, prior_pressure, pressure_variance;
    double pair_residual; /* its correction from the last fit, which this fit refines */
    double runs;
    /* Sums over the runs, weighted by the partner's share of each. */
    double presence, weight, residual;
};

struct partners {
    struct partner list[PROFILE_MAX_CORRECTIONS];
    int count;
    struct partner *of_run[PROFILE_MAX_RUNS][RUN_MAX_PARTNERS];
};

static struct partner partner_of(const struct profile *profile, const struct profiles *profiles,
                                 profile_id id)
{
    struct gaussian unknown = prior_of_class(CLASS_UNKNOWN, SOURCE_NONE).pressure;
    struct partner partner = {id, unknown.mean, unknown.mean,
                              .pressure_variance = unknown.variance};
    const struct profile *other = profiles_find(profiles, id);
    if (other) {
        double uncertainty = 1 - other->traits.pressure.confidence;
        partner.pressure = other->traits.pressure.value;
        partner.prior_pressure = other->prior_pressure;
        partner.pressure_variance *= uncertainty * uncertainty;
    }
    for (int i = 0; i < profile->correction_count; i++)
        if (profile->corrections[i].partner == id)
            partner.pair_residual = profile->corrections[i].log_factor;
    return partner;
}

static struct partner *find_partner(struct partners *partners, profile_id id)
{
    for (int i = 0; i < partners->count; i++)
        if (partners->list[i].id == id)
            return &partners->list[i];
    return NULL;
}

/* From the newest run back, so that a full list keeps the latest partners. */
static void collect_partners(const struct profile *profile, const struct profiles *profiles,
                             struct sample *samples, int count, struct partners *partners)
{
    partners->count = 0;
    for (int i = count - 1; i >= 0; i--) {
        const struct run *run = &profile->runs[i];
        samples[i] = (struct sample){.run = run};
        for (int k = 0; k < RUN_MAX_PARTNERS; k++) {
            profile_id id = run->layout == RUN_LANE ? run->exposure.with[k].partner : 0;
            partners->of_run[i][k] = NULL;
            if (!id)
                continue;
            struct partner *listed = find_partner(partners, id);
            struct partner partner = listed ? *listed : partner_of(profile, profiles, id);
            if (!listed && partners->count < PROFILE_MAX_CORRECTIONS) {
                listed = &partners->list[partners->count++];
                *listed = partner;
            }
            partners->of_run[i][k] = listed;
            samples[i].pressure += run->exposure.with[k].share * partner.pressure;
            samples[i].pair_residual += run->exposure.with[k].share * partner.pair_residual;
        }
    }
}

static void attribute_residuals(const struct sample *samples, int count, struct partners *partners)
{
    for (int i = 0; i < count; i++) {
        for (int k = 0; k < RUN_MAX_PARTNERS && samples[i].weight > 0; k++) {
            struct partner *partner = partners->of_run[i][k];
            double share = samples[i].run->exposure.with[k].share;
            if (!partner)
                continue;
            partner->runs += share;
            partner->presence += samples[i].weight * share;
            partner->weight += samples[i].weight * share * share;
            partner->residual += samples[i].weight * share * samples[i].residual;
        }
    }
}

/* One step towards the most probable correction. Dividing by the presence, and not the weight,
 * keeps partners that shared the same runs from overshooting together. */
static double next_pair_residual(const struct profile *profile, const struct partner *partner)
{
    double sensitivity = profile->traits.sensitivity.value;
    double variance = PAIR_VARIANCE + sensitivity * sensitivity * partner->pressure_variance;
    return (partner->presence * partner->pair_residual + partner->residual) /
           (partner->presence + 1 / variance);
}

/* The partners' mean pressure, with and without pressure reports. */
struct centre {
    double reported, prior;
};

static struct centre centre_of(const struct partners *partners)
{
    struct centre centre = {0, 0};
    double count = 0;
    for (int i = 0; i < partners->count; i++) {
        const struct partner *partner = &partners->list[i];
        double weight = MIN(1, partner->runs);
        if (weight <= 0)
            continue;
        count += weight;
        centre.reported += (partner->pressure - centre.reported) * weight / count;
        centre.prior += (partner->prior_pressure - centre.prior) * weight / count;
    }
    return centre;
}

/* Runs show only the differences between partners, and only multiplied by the sensitivity. A report
 * that took its level and scale from other reports would feed them back, and all estimates would
 * drift. So the level comes from the prior pressures, and the scale is that of a full pressure. */
static struct pressure_report make_report(const struct profile *profile,
                                          const struct partner *partner, struct centre centre)
{
    struct pressure_report report = {profile->id, profile->key.uid, 0, 0};
    double sensitivity = profile->traits.sensitivity.value;
    if (partner->weight <= 0 || sensitivity < MIN_SENSITIVITY)
        return report;
    double loss = sensitivity * (partner->pressure - centre.reported) - partner->pair_residual -
                  partner->residual / partner->weight;
    double scale = MIN(sensitivity, LOG_GAIN_OF_FULL_PRESSURE);
    double pressure = centre.prior + loss / scale;
    report.pressure = (float)MIN(MAX(pressure, -MAX_PRESSURE), 2 * MAX_PRESSURE);
    report.weight = (float)(scale * scale / (1 / partner->weight + PAIR_VARIANCE));
    return report;
}

static void update_corrections(struct profile *profile, const struct partners *partners,
                               struct pressure_report *reports)
{
    free(profile->corrections);
    profile->corrections = calloc((size_t)partners->count + 1, sizeof *profile->corrections);
    profile->correction_count = profile->corrections ? partners->count : 0;
    struct centre centre = centre_of(partners);
    bool pinned = profile->traits.gain.source == SOURCE_PINNED;
    for (int i = 0; i < profile->correction_count; i++) {
        const struct partner *partner = &partners->list[i];
        double log_factor = pinned ? 0 : next_pair_residual(profile, partner);
        profile->corrections[i] =
            (struct correction){partner->id, (float)partner->runs, (float)log_factor};
        reports[i] = make_report(profile, partner, centre);
    }
}

void profile_fit(struct profile *profile, const struct profiles *profiles,
                 struct pressure_report reports[PROFILE_MAX_CORRECTIONS])
{
    struct sample samples[PROFILE_MAX_RUNS];
    struct partners partners;
    int count = profile->run_count;
    collect_partners(profile, profiles, samples, count, &partners);

    struct traits *traits = &profile->traits;
    struct prior prior = choose_prior(profile, traits), posterior = prior;
    posterior.pressure = combine_reports(profile, prior.pressure);
    struct regression fit = regression_fit(&posterior, samples, count);
    posterior.log_gain = fit.log_gain;
    posterior.sensitivity = fit.sensitivity;
    if (fit.compared_spread || fit.compared_pairings)
        posterior.source = fit.compared_pairings ? SOURCE_PAIRINGS : SOURCE_SPREAD;
    struct traits fitted = traits_of_prior(&posterior);
    traits->gain = fitted.gain;
    traits->sensitivity = fitted.sensitivity;
    if (profile->override.pinned && !isnan(profile->override.gain))
        traits->gain = (struct estimate){profile->override.gain, 1, SOURCE_PINNED};
    if (profile->override.pinned && !isnan(profile->override.sensitivity))
        traits->sensitivity = (struct estimate){profile->override.sensitivity, 1, SOURCE_PINNED};
    update_pressure(profile, prior);
    profile->has_baseline = fit.has_baseline;
    update_class(profile);

    attribute_residuals(samples, count, &partners);
    update_corrections(profile, &partners, reports);
}
