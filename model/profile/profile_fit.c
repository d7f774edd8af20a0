#include "model/profile/profile_fit.h"

#include <math.h>
#include <stdlib.h>

#include "common/util/array.h"
#include "common/util/median.h"
#include "model/profile/regression.h"

#define PAIR_VARIANCE (0.04 * 0.04) /* of what is peculiar to one pair, in log speed */
#define STATED_VARIANCE (0.05 * 0.05)
#define PINNED_VARIANCE 1e-8
#define MAX_PRESSURE 1.5
#define MIN_SENSITIVITY 0.05 /* an application that feels less is no witness */
#define CLASS_CONFIDENCE 0.4 /* from which a measured gain decides the class */

/* What gains from half a socket was pressing on its own ranks, and will press on a partner's. */
#define LOG_GAIN_OF_FULL_PRESSURE 0.55
#define OWN_PRESSURE_VARIANCE (0.2 * 0.2)

/* Other users' jobs count only when this many users have a word, and then each stays this close to
 * their median. So nobody can give somebody else's application a bad name. */
#define QUORUM 3
#define MAX_DISSENT 0.3

static struct belief combine(struct belief a, struct belief b)
{
    double variance = 1 / (1 / a.variance + 1 / b.variance);
    return (struct belief){variance * (a.mean / a.variance + b.mean / b.variance), variance};
}

static enum profile_source source_of(const struct override *override)
{
    return override->pinned ? SOURCE_PINNED : SOURCE_IMPORTED;
}

static void state(struct belief *belief, const struct override *override, double value)
{
    if (!isnan(value))
        *belief = (struct belief){value, override->pinned ? PINNED_VARIANCE : STATED_VARIANCE};
}

/* What is believed before any run's pace is looked at. Sets the class that goes with it. */
static struct prior choose_prior(const struct profile *profile, struct traits *traits)
{
    const struct override *override = &profile->override;
    traits->class =
        class_from_summaries(profile->runs, profile->run_count, &traits->class_confidence);
    traits->class_source = traits->class == CLASS_UNKNOWN ? SOURCE_NONE : SOURCE_SUMMARY;
    if (override->class != CLASS_UNKNOWN) {
        traits->class = override->class;
        traits->class_confidence = override->pinned ? 1 : 0.8;
        traits->class_source = source_of(override);
    }
    bool sure = traits->class_confidence >= DECLARED_CONFIDENCE;
    struct prior prior = prior_of_class(sure ? traits->class : CLASS_UNKNOWN, traits->class_source);
    state(&prior.log_gain, override, log(override->gain));
    state(&prior.sensitivity, override, override->sensitivity);
    state(&prior.pressure, override, override->pressure);
    if (!isnan(override->gain) || !isnan(override->sensitivity) || !isnan(override->pressure))
        prior.source = source_of(override);
    return prior;
}

/* Witnesses */

static bool is_trusted(const struct profile *profile, const struct witness *witness)
{
    return witness->uid == profile->key.uid || witness->uid == PROFILE_ANY_USER;
}

/* The median of what other users say, or NAN if they are too few. */
static double strangers_median(const struct profile *profile)
{
    double pressures[PROFILE_MAX_WITNESSES];
    int count = 0;
    for (int i = 0; i < profile->witness_count; i++)
        if (!is_trusted(profile, &profile->witnesses[i]))
            pressures[count++] = profile->witnesses[i].pressure;
    return count < QUORUM ? NAN : median_by_sorting(pressures, count);
}

static struct belief weigh_witnesses(const struct profile *profile, struct belief before)
{
    double median = strangers_median(profile);
    double weight = 1 / before.variance, sum = before.mean * weight;
    for (int i = 0; i < profile->witness_count; i++) {
        const struct witness *witness = &profile->witnesses[i];
        double pressure = witness->pressure;
        if (!is_trusted(profile, witness)) {
            if (isnan(median))
                continue;
            pressure = MIN(MAX(pressure, median - MAX_DISSENT), median + MAX_DISSENT);
        }
        weight += witness->weight;
        sum += witness->weight * pressure;
    }
    return (struct belief){sum / weight, 1 / weight};
}

/* The witness's earlier word or, since a stranger has one voice, that user's. Failing that a new
 * place, or the weakest. */
static struct witness *find_seat(struct profile *profile, const struct witness *witness)
{
    struct witness *weakest = profile->witnesses;
    for (int i = 0; i < profile->witness_count; i++) {
        struct witness *seat = &profile->witnesses[i];
        if (seat->id == witness->id || (seat->uid == witness->uid && !is_trusted(profile, seat)))
            return seat;
        if (seat->weight < weakest->weight)
            weakest = seat;
    }
    if (profile->witness_count == PROFILE_MAX_WITNESSES)
        return weakest;
    if (!profile->witnesses &&
        !(profile->witnesses = calloc(PROFILE_MAX_WITNESSES, sizeof *profile->witnesses)))
        return NULL;
    return &profile->witnesses[profile->witness_count++];
}

/* Traits */

static void settle_pressure(struct profile *profile, struct prior prior)
{
    struct traits *traits = &profile->traits;
    bool stated = !isnan(profile->override.pressure);
    enum profile_source source = prior.source;
    if (!stated && traits->gain.source >= SOURCE_IMPORTED) {
        double pressure = log(traits->gain.value) / LOG_GAIN_OF_FULL_PRESSURE;
        double variance = OWN_PRESSURE_VARIANCE / MAX(traits->gain.confidence, 0.01);
        prior.pressure = combine(prior.pressure, (struct belief){pressure, variance});
        source = traits->gain.source;
    }
    profile->unheard_pressure = MIN(MAX(prior.pressure.mean, 0), MAX_PRESSURE);
    if (!stated || !profile->override.pinned) {
        struct belief heard = weigh_witnesses(profile, prior.pressure);
        if (heard.variance < 0.99 * prior.pressure.variance)
            source = SOURCE_PAIRINGS;
        prior.pressure = heard;
    }
    prior.pressure.mean = MIN(MAX(prior.pressure.mean, 0), MAX_PRESSURE);
    prior.source = source;
    traits->pressure = traits_of_prior(&prior).pressure;
}

static void settle_class(struct profile *profile)
{
    struct traits *traits = &profile->traits;
    if (traits->class_source == SOURCE_PINNED || traits->gain.source <= traits->class_source ||
        traits->gain.confidence < CLASS_CONFIDENCE)
        return;
    enum job_class class =
        class_from_traits(traits->gain.value, traits->pressure.value, traits->class);
    /* That class rests on the gain alone, which without a compact run is extrapolated. */
    bool doubtful = class == CLASS_NETWORK && traits->class != class && !profile->levelled;
    traits->class = doubtful ? CLASS_COMPUTE : class;
    traits->class_confidence = traits->gain.confidence;
    traits->class_source = traits->gain.source;
}

void profile_hear(struct profile *profile, const struct witness *witness)
{
    struct witness *seat = witness->weight > 0 ? find_seat(profile, witness) : NULL;
    if (!seat)
        return;
    *seat = *witness;
    settle_pressure(profile, choose_prior(profile, &profile->traits));
    settle_class(profile);
}

/* Partners */

struct partner {
    profile_id id;
    double pressure, unheard_pressure, pressure_variance;
    double quirk; /* its correction from the last fit, which this one improves on */
    double runs;
    /* Sums over the runs, by the partner's share of each. */
    double presence, weight, residual;
};

struct partners {
    struct partner list[PROFILE_MAX_CORRECTIONS];
    int count;
    struct partner *of_run[PROFILE_MAX_RUNS][RUN_MAX_PARTNERS];
};

static struct partner look_up(const struct profile *profile, const struct profiles *profiles,
                              profile_id id)
{
    struct belief unknown = prior_of_class(CLASS_UNKNOWN, SOURCE_NONE).pressure;
    struct partner partner = {id, unknown.mean, unknown.mean,
                              .pressure_variance = unknown.variance};
    const struct profile *other = profiles_find(profiles, id);
    if (other) {
        double doubt = 1 - other->traits.pressure.confidence;
        partner.pressure = other->traits.pressure.value;
        partner.unheard_pressure = other->unheard_pressure;
        partner.pressure_variance *= doubt * doubt;
    }
    for (int i = 0; i < profile->correction_count; i++)
        if (profile->corrections[i].partner == id)
            partner.quirk = profile->corrections[i].log_factor;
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
static void gather(const struct profile *profile, const struct profiles *profiles,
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
            struct partner partner = listed ? *listed : look_up(profile, profiles, id);
            if (!listed && partners->count < PROFILE_MAX_CORRECTIONS) {
                listed = &partners->list[partners->count++];
                *listed = partner;
            }
            partners->of_run[i][k] = listed;
            samples[i].pressure += run->exposure.with[k].share * partner.pressure;
            samples[i].quirk += run->exposure.with[k].share * partner.quirk;
        }
    }
}

static void share_out_residuals(const struct sample *samples, int count, struct partners *partners)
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
static double next_quirk(const struct profile *profile, const struct partner *partner)
{
    double sensitivity = profile->traits.sensitivity.value;
    double variance = PAIR_VARIANCE + sensitivity * sensitivity * partner->pressure_variance;
    return (partner->presence * partner->quirk + partner->residual) /
           (partner->presence + 1 / variance);
}

/* The partners' mean pressure, with and without what witnesses have said. */
struct centre {
    double heard, unheard;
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
        centre.heard += (partner->pressure - centre.heard) * weight / count;
        centre.unheard += (partner->unheard_pressure - centre.unheard) * weight / count;
    }
    return centre;
}

/* Runs show only how partners differ, and only as a product with the sensitivity. A witness that
 * took the level and the scale from the other witnesses would echo them, and all would drift. So
 * the level is what was believed without them, and the scale is that of a full pressure. */
static struct witness testify(const struct profile *profile, const struct partner *partner,
                              struct centre centre)
{
    struct witness witness = {profile->id, profile->key.uid, 0, 0};
    double sensitivity = profile->traits.sensitivity.value;
    if (partner->weight <= 0 || sensitivity < MIN_SENSITIVITY)
        return witness;
    double loss = sensitivity * (partner->pressure - centre.heard) - partner->quirk -
                  partner->residual / partner->weight;
    double scale = MIN(sensitivity, LOG_GAIN_OF_FULL_PRESSURE);
    double pressure = centre.unheard + loss / scale;
    witness.pressure = (float)MIN(MAX(pressure, -MAX_PRESSURE), 2 * MAX_PRESSURE);
    witness.weight = (float)(scale * scale / (1 / partner->weight + PAIR_VARIANCE));
    return witness;
}

static void correct(struct profile *profile, const struct partners *partners,
                    struct witness *testimony)
{
    free(profile->corrections);
    profile->corrections = calloc((size_t)partners->count + 1, sizeof *profile->corrections);
    profile->correction_count = profile->corrections ? partners->count : 0;
    struct centre centre = centre_of(partners);
    bool pinned = profile->traits.gain.source == SOURCE_PINNED;
    for (int i = 0; i < profile->correction_count; i++) {
        const struct partner *partner = &partners->list[i];
        double log_factor = pinned ? 0 : next_quirk(profile, partner);
        profile->corrections[i] =
            (struct correction){partner->id, (float)partner->runs, (float)log_factor};
        testimony[i] = testify(profile, partner, centre);
    }
}

void profile_fit(struct profile *profile, const struct profiles *profiles,
                 struct witness testimony[PROFILE_MAX_CORRECTIONS])
{
    struct sample samples[PROFILE_MAX_RUNS];
    struct partners partners;
    int count = profile->run_count;
    gather(profile, profiles, samples, count, &partners);

    struct traits *traits = &profile->traits;
    struct prior prior = choose_prior(profile, traits), posterior = prior;
    posterior.pressure = weigh_witnesses(profile, prior.pressure);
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
    settle_pressure(profile, prior);
    profile->levelled = fit.levelled;
    settle_class(profile);

    share_out_residuals(samples, count, &partners);
    correct(profile, &partners, testimony);
}
