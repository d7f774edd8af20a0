/* From a trial's runs to its figures, and its advice in words. */
#include <math.h>

#include "cli/trial/trial.h"

static const struct ratio no_ratio = {NAN, NAN, NAN};

struct repeats arm_repeats(const struct arm *arm)
{
    return (struct repeats){arm->seconds.items, arm->seconds.count};
}

double arm_watts(const struct arm *arm)
{
    return arm->metered_s > 0 ? arm->joules / arm->metered_s : NAN;
}

struct ratio entrant_speedup(const struct entrant *entrant, const struct arm *arm)
{
    return comparison_speedup(arm_repeats(&entrant->compact), arm_repeats(arm));
}

static void add_row(struct trial_result *result, struct trial_row row)
{
    if (row.arm->seconds.count > 0)
        result->rows[result->row_count++] = row;
}

static struct ratio add_alone(struct trial_result *result, const char *layout,
                              const struct arm *arm)
{
    const struct entrant *job = &result->trial->job;
    struct ratio speedup =
        arm == &job->compact ? (struct ratio){1, NAN, NAN} : entrant_speedup(job, arm);
    double see = comparison_see(speedup.value, arm_watts(&job->compact), arm_watts(arm));
    add_row(result, (struct trial_row){layout, NULL, arm, speedup, no_ratio, speedup, see});
    return speedup;
}

static void add_pairing(struct trial_result *result, const struct entrant *partner)
{
    const struct entrant *job = &result->trial->job;
    const struct ratio speedups[] = {entrant_speedup(job, &partner->job_beside),
                                     entrant_speedup(partner, &partner->striped)};
    struct ratio stp = comparison_stp(speedups, 2);
    double see = comparison_see(stp.value, arm_watts(&job->compact) + arm_watts(&partner->compact),
                                arm_watts(&partner->job_beside));
    add_row(result, (struct trial_row){"striped", partner, &partner->job_beside, speedups[0],
                                       speedups[1], stp, see});
    struct trial_metrics *figures = &result->figures;
    figures->pairings[figures->partner_count++] =
        (struct trial_pairing){speedups[0], speedups[1], stp};
    if (partner->class == CLASS_MEMORY) {
        figures->heavy_spread = entrant_speedup(partner, &partner->spread);
        figures->heavy_striped = speedups[1];
    }
}

static void advise_stripe(struct trial_result *result)
{
    const struct trial_verdict *verdict = &result->verdict;
    const struct trial_pairing *pairings = result->figures.pairings;
    const struct entrant *partners = result->trial->partners;
    size_t best = verdict->best_partner, worst = verdict->worst_partner;
    char caveat[160] = "";
    if (worst != best && pairings[worst].job.high < 1)
        snprintf(caveat, sizeof caveat, " Beside %.64s it falls to %.2f; --protect limits that.",
                 partners[worst].name, pairings[worst].job.value);
    snprintf(
        result->advice, sizeof result->advice,
        "Stripe it, with --stripe --stripe-class=%s. Beside %.64s the nodes finish %.0f%% more "
        "work, and this job runs at %.2f times its compact speed.%s",
        job_class_names[verdict->class], partners[best].name, 100 * (pairings[best].stp.value - 1),
        pairings[best].job.value, caveat);
}

static void advise_layout(struct trial_result *result)
{
    double gain = result->figures.spread.value;
    if (result->verdict.layout == TRIAL_STRIPE)
        advise_stripe(result);
    else if (result->verdict.layout == TRIAL_SPREAD)
        snprintf(result->advice, sizeof result->advice,
                 "Spread it, with --spread%s. It runs %.2f times as fast, for %.2f times the "
                 "node-hours.",
                 gain < 2 ? ", when time matters more than node-hours" : "", gain, 2 / gain);
    else
        snprintf(result->advice, sizeof result->advice, "Keep it compact: %s.",
                 result->verdict.is_open
                     ? "no gain was shown. The intervals leave room for one, so more --runs may "
                       "change this"
                     : "neither a lane nor a partner gains enough");
}

static void advise_ranks(struct trial_result *result)
{
    static const char *const outcomes[] = {[FEWER_FASTER] = "are faster",
                                           [FEWER_SLOWER] = "are slower",
                                           [FEWER_UNCLEAR] = "make no clear difference"};
    const struct trial *trial = result->trial;
    char *text = result->ranks_advice;
    size_t size = sizeof result->ranks_advice;
    if (result->verdict.fewer_ranks != FEWER_UNTRIED)
        snprintf(text, size,
                 "Fewer ranks on the same nodes %s: %ld instead of %ld run at %.2f times the "
                 "speed. That holds only if the command does the same work with either number.",
                 outcomes[result->verdict.fewer_ranks], trial->site.tasks / 2, trial->site.tasks,
                 result->figures.halved.value);
    else if (trial->halved_failure.text[0])
        snprintf(text, size, "Half of the ranks could not be tried: %s.",
                 trial->halved_failure.text);
    else
        snprintf(text, size, "Fewer ranks on the same nodes were not tried.");
}

void trial_evaluate(const struct trial *trial, struct trial_result *result)
{
    *result = (struct trial_result){
        .trial = trial,
        .figures = {.heavy_spread = no_ratio, .heavy_striped = no_ratio, .hint = trial->hint}};
    add_alone(result, "compact", &trial->job.compact);
    result->figures.halved = add_alone(result, "halved", &trial->halved);
    result->figures.spread = add_alone(result, "spread", &trial->job.spread);
    for (size_t i = 0; i < trial->partner_count; i++)
        add_pairing(result, &trial->partners[i]);
    result->verdict = trial_judge(&result->figures);
    advise_layout(result);
    advise_ranks(result);
}
