/* From a trial's runs to its speed-ups and its advice. */
#include <math.h>

#include "cli/cmd/trial/trial.h"

static const struct ratio no_ratio = {NAN, NAN, NAN};

struct repeats series_repeats(const struct series *series)
{
    return (struct repeats){series->seconds.items, series->seconds.count};
}

double series_watts(const struct series *series)
{
    return series->metered_s > 0 ? series->joules / series->metered_s : NAN;
}

struct ratio program_speedup(const struct program *program, const struct series *series)
{
    return comparison_speedup(series_repeats(&program->compact), series_repeats(series));
}

static void add_row(struct trial_result *result, struct trial_row row)
{
    if (row.series->seconds.count > 0)
        result->rows[result->row_count++] = row;
}

static struct ratio add_alone(struct trial_result *result, const char *layout,
                              const struct series *series)
{
    const struct program *job = &result->trial->job;
    struct ratio speedup =
        series == &job->compact ? (struct ratio){1, NAN, NAN} : program_speedup(job, series);
    double see = comparison_see(speedup.value, series_watts(&job->compact), series_watts(series));
    add_row(result, (struct trial_row){layout, NULL, series, speedup, no_ratio, speedup, see});
    return speedup;
}

static void add_pairing(struct trial_result *result, const struct program *partner)
{
    const struct program *job = &result->trial->job;
    const struct ratio speedups[] = {program_speedup(job, &partner->job_beside),
                                     program_speedup(partner, &partner->striped)};
    struct ratio stp = comparison_stp(speedups, 2);
    double see =
        comparison_see(stp.value, series_watts(&job->compact) + series_watts(&partner->compact),
                       series_watts(&partner->job_beside));
    add_row(result, (struct trial_row){"striped", partner, &partner->job_beside, speedups[0],
                                       speedups[1], stp, see});
    struct trial_metrics *metrics = &result->metrics;
    metrics->pairings[metrics->partner_count++] =
        (struct trial_pairing){speedups[0], speedups[1], stp};
    if (partner->class == CLASS_MEMORY) {
        metrics->heavy_spread = program_speedup(partner, &partner->spread);
        metrics->heavy_striped = speedups[1];
    }
}

static void advise_stripe(struct trial_result *result)
{
    const struct trial_verdict *verdict = &result->verdict;
    const struct trial_pairing *pairings = result->metrics.pairings;
    const struct program *partners = result->trial->partners;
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
    double gain = result->metrics.spread.value;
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
                     ? "no gain was shown. The intervals do not rule one out, so more --runs may "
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
                 outcomes[result->verdict.fewer_ranks], trial->alloc.tasks / 2, trial->alloc.tasks,
                 result->metrics.halved.value);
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
        .metrics = {.heavy_spread = no_ratio, .heavy_striped = no_ratio, .hint = trial->hint}};
    add_alone(result, "compact", &trial->job.compact);
    result->metrics.halved = add_alone(result, "halved", &trial->halved);
    result->metrics.spread = add_alone(result, "spread", &trial->job.spread);
    for (size_t i = 0; i < trial->partner_count; i++)
        add_pairing(result, &trial->partners[i]);
    result->verdict = trial_judge(&result->metrics);
    advise_layout(result);
    advise_ranks(result);
}
