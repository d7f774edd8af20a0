#include "model/criticality/pace.h"

#include <stdlib.h>

#include "common/array.h"

/* A plan rests on this many recent phases of its site, and needs at least the second number. */
#define RECENT 16
#define LEAST_RECENT 4
/* The part of a cycle by which a slowed rank aims to be early. */
#define MARGIN 0.02
/* A smaller stretch saves less than a mistake costs. */
#define LEAST_STRETCH 0.08
#define BISECTIONS 7
/* Phases may spend this part of the budget. The rest is kept for waits, which save more for it. */
#define PHASES_BUDGET_SHARE 0.8
/* A rank that waited for less than this part of its computation may have been the last. */
#define LAST_WAIT_SHARE 0.02

/* A phase runs at full speed this often, to measure how much its time depends on the clock. */
#define PROBE_EVERY 32
#define LEAST_CPU_SHARE 0.1
/* A smaller change of frequency says too little about that. */
#define LEAST_TELLING_STRETCH 0.2

const char *const pace_policy_names[] = {"none", "timeout", "last-collective", "model", NULL};

/* At full speed: the computation, and the time from its start until the others had come. */
struct cycle {
    float compute_ns, length_ns;
};

/* The phases after one call site that were predicted not critical. */
struct paced_site {
    uint64_t id;
    int64_t phases;
    struct cycle recent[RECENT];
    double memory_share;  /* of the computation; 0, the safe guess, until it is measured */
    double full_speed_ns; /* of the last phase that was not slowed */
    int slowed_in_a_row;
};

struct pace {
    struct pace_settings settings;
    struct pace_account account;
    struct paced_site sites[SITE_SLOTS];
};

struct pace *pace_create(const struct pace_settings *settings)
{
    struct pace *pace = calloc(1, sizeof *pace);
    if (pace)
        pace->settings = *settings;
    return pace;
}

void pace_destroy(struct pace *pace)
{
    free(pace);
}

/* What is left of this part of the budget. */
static double unspent_ns(const struct pace *pace, double share, int64_t run_ns)
{
    return share * pace->settings.budget_pct / 100 * (double)run_ns -
           (double)atomic_load(pace->settings.cost_ns);
}

bool pace_may_slow_wait(const struct pace *pace, int64_t run_ns)
{
    return pace->settings.policy != PACE_NONE && unspent_ns(pace, 1, run_ns) > 0;
}

static double cpu_share(const struct pace *pace, const struct forecast *forecast)
{
    const struct paced_site *site = &pace->sites[forecast->slot];
    return site->id == forecast->site ? 1 - site->memory_share : 1;
}

static bool came_last(const struct phase *phase)
{
    return (double)phase->wait_ns <
           MAX(PHASE_SHORTEST_WAIT_NS, LAST_WAIT_SHARE * (double)phase->compute_ns);
}

static struct cycle cycle_of(struct phase phase)
{
    return (struct cycle){(float)phase.compute_ns, (float)(phase.compute_ns + phase.wait_ns)};
}

/* Gives the cycles that the policy expects this phase to be like, and returns their number. */
static int precedents(const struct pace *pace, const struct forecast *forecast,
                      const struct paced_phase *before, struct cycle cycles[RECENT + 1])
{
    const struct paced_site *site = &pace->sites[forecast->slot];
    int count = 0;
    if (pace->settings.policy == PACE_LAST_COLLECTIVE && before)
        cycles[count++] = cycle_of(pace_undo(pace, before));
    if (pace->settings.policy != PACE_MODEL || forecast->verdict != VERDICT_NOT_CRITICAL ||
        site->id != forecast->site || site->phases < LEAST_RECENT ||
        site->slowed_in_a_row >= PROBE_EVERY)
        return count;

    if (before && before->phase.site == site->id) {
        /* It is not yet known how late that one was. */
        if (before->plan.freq_khz && came_last(&before->phase))
            return 0;
        if (before->forecast.verdict == VERDICT_NOT_CRITICAL)
            cycles[count++] = cycle_of(pace_undo(pace, before));
    }
    for (int i = 0; i < MIN(site->phases, RECENT); i++)
        cycles[count++] = site->recent[i];
    return count;
}

/* How late these cycles would have been in all, had the plan's stretch of them taken longer. */
static double lateness_ns(const struct cycle *cycles, int count, const struct plan *plan,
                          double stretch, double latency_ns)
{
    double most_work_ns = (double)(plan->until_ns - plan->from_ns) / (1 + stretch), late_ns = 0;
    for (int i = 0; i < count; i++) {
        double work_ns = MIN(MAX(cycles[i].compute_ns - (double)plan->from_ns, 0), most_work_ns);
        double spare_ns = cycles[i].length_ns * (1 - MARGIN) - latency_ns - cycles[i].compute_ns;
        late_ns += MAX(work_ns * stretch - MAX(spare_ns, 0), 0);
    }
    return late_ns;
}

struct plan pace_plan(struct pace *pace, const struct forecast *forecast,
                      const struct paced_phase *before, int64_t done_ns, int64_t run_ns)
{
    const struct frequency_range *range = &pace->settings.range;
    struct cycle cycles[RECENT + 1];
    int count = precedents(pace, forecast, before, cycles);
    double total_ns = 0;
    for (int i = 0; i < count; i++)
        total_ns += cycles[i].length_ns;
    struct plan plan = {.from_ns = done_ns, .until_ns = count ? (int64_t)(total_ns / count) : 0};
    if (plan.until_ns < done_ns + PHASE_SHORTEST_NS)
        return (struct plan){0};

    /* The longest stretch that would have kept the precedents within what is left of the budget. */
    double unspent = unspent_ns(pace, PHASES_BUDGET_SHARE, run_ns);
    double allowed_ns = MIN(MAX(unspent, 0) / 2, total_ns * pace->settings.budget_pct / 100);
    double share = cpu_share(pace, forecast);
    double low = 0, high = 1.1 * frequency_stretch(range, range->floor_khz, share);
    for (int i = 0; i < BISECTIONS; i++) {
        double middle = (low + high) / 2;
        bool bearable = lateness_ns(cycles, count, &plan, middle, range->latency_ns) <= allowed_ns;
        *(bearable ? &low : &high) = middle;
    }
    plan.freq_khz = frequency_for_stretch(range, low, share);
    if (frequency_stretch(range, plan.freq_khz, 1) < LEAST_STRETCH)
        return (struct plan){0};
    if (unspent <= 0) {
        pace->account.backoffs++;
        return (struct plan){0};
    }
    return plan;
}

static double slowed_ns(const struct paced_phase *paced)
{
    const struct plan *plan = &paced->plan;
    return (double)MAX(MIN(paced->phase.compute_ns, plan->until_ns) - plan->from_ns, 0);
}

/* How much longer the computation took for what was done to it. */
static int64_t added_ns(const struct pace *pace, const struct paced_phase *paced)
{
    double stretch = 0;
    if (paced->plan.freq_khz)
        stretch = frequency_stretch(&pace->settings.range, paced->plan.freq_khz,
                                    cpu_share(pace, &paced->forecast));
    int64_t added = paced->switching_ns + (int64_t)(slowed_ns(paced) * stretch / (1 + stretch));
    return MIN(added, paced->phase.compute_ns);
}

static struct phase at_full_speed(struct phase phase, int64_t added, int64_t late_ns)
{
    phase.compute_ns -= added;
    phase.wait_ns += added - late_ns;
    return phase;
}

struct phase pace_undo(const struct pace *pace, const struct paced_phase *paced)
{
    int64_t added = added_ns(pace, paced);
    return at_full_speed(paced->phase, added, came_last(&paced->phase) ? added : 0);
}

/* Compares a slowed phase with the one at full speed just before. */
static void measure_memory_share(const struct pace *pace, struct paced_site *site,
                                 const struct paced_phase *paced)
{
    double clock_stretch = frequency_stretch(&pace->settings.range, paced->plan.freq_khz, 1);
    double extra_ns = (double)paced->phase.compute_ns - site->full_speed_ns;
    double work_ns = slowed_ns(paced) - extra_ns;
    if (site->full_speed_ns == 0 || clock_stretch < LEAST_TELLING_STRETCH || work_ns <= 0)
        return;
    double share = MIN(MAX(extra_ns / work_ns / clock_stretch, LEAST_CPU_SHARE), 1);
    site->memory_share += (1 - share - site->memory_share) / 4;
}

struct phase pace_settle(struct pace *pace, const struct paced_phase *paced, int64_t witness_ns)
{
    int64_t added = added_ns(pace, paced), late_ns = 0;
    if (came_last(&paced->phase))
        late_ns = MIN(added, paced->switching_ns + (witness_ns ? witness_ns : added / 2));
    atomic_fetch_add(pace->settings.cost_ns, late_ns);
    pace->account.late_ns += late_ns;
    pace->account.slowed_phases += paced->plan.freq_khz != 0;
    struct phase phase = at_full_speed(paced->phase, added, late_ns);
    if (paced->forecast.verdict != VERDICT_NOT_CRITICAL)
        return phase;

    struct paced_site *site = &pace->sites[paced->forecast.slot];
    if (site->id != phase.site)
        *site = (struct paced_site){.id = phase.site};
    if (!paced->plan.freq_khz) {
        site->full_speed_ns = (double)phase.compute_ns;
        site->slowed_in_a_row = 0;
    } else if (site->slowed_in_a_row++ == 0) {
        measure_memory_share(pace, site, paced);
    }
    site->recent[site->phases++ % RECENT] = cycle_of(phase);
    return phase;
}

struct pace_account pace_account(const struct pace *pace)
{
    return pace->account;
}
