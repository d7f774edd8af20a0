#include "model/power/cycle_plan.h"

#include "common/util/array.h"

/* A smaller stretch saves less than a mistake costs. */
#define MIN_STRETCH 0.03
/* A change must gain this share of a cycle's energy, so a steady rank keeps its frequency. */
#define CHANGE_COST 0.004
/* A limit that is meant to last into the next phase ends after this multiple of the usual cycle. */
#define HOLD_FACTOR 1.15
/* Starting the next phase slowly uses up slack that has better uses. */
#define LEAST_EXIT_PRICE 0.2
#define MAX_FREQUENCIES 12

static double power_at(const struct frequency_range *range, int64_t freq_khz)
{
    double speed = freq_khz ? (double)freq_khz / range->top_khz : 1;
    return STATIC_POWER_SHARE + (1 - STATIC_POWER_SHARE) * speed * speed * speed;
}

static double slowness_at(const struct plan_problem *problem, int64_t freq_khz)
{
    return freq_khz ? 1 + frequency_stretch(problem->range, (uint32_t)freq_khz, problem->cpu_share)
                    : 1;
}

/* The cost of each moment for which the next phase runs at this frequency. */
static double exit_price(const struct plan_problem *problem, int64_t freq_khz)
{
    return problem->price * problem->exposure * (1 - 1 / slowness_at(problem, freq_khz));
}

/* A frequency, and when it is in effect. */
struct span {
    int64_t freq_khz;
    double from_ns, until_ns;
};

/* `done_ns` is the work that is done when the span begins. */
static double phase_cost(const struct plan_problem *problem, struct span span, double done_ns)
{
    const double latency_ns = problem->range->latency_ns, span_ns = span.until_ns - span.from_ns;
    const double slowness = slowness_at(problem, span.freq_khz), most_work_ns = span_ns / slowness;
    const double power = power_at(problem->range, span.freq_khz);
    const double floor_power = power_at(problem->range, problem->range->floor_khz);
    const double exit = exit_price(problem, span.freq_khz);
    double cost = 0;
    for (const struct cycle *cycle = problem->cycles; cycle < problem->cycles + problem->count;
         cycle++) {
        double work_ns = MAX(cycle->compute_ns - done_ns, 0);
        double took_ns = work_ns + MIN(work_ns, most_work_ns) * (slowness - 1);
        double length_ns = MAX(cycle->length_ns - span.from_ns, 0);
        /* A wait that is long enough runs at the floor anyway. */
        double busy_ns = MIN(length_ns, took_ns + WAIT_REVIEW_NS + 2 * latency_ns);
        double energy = power * MIN(busy_ns, span_ns) + MAX(busy_ns - span_ns, 0) +
                        floor_power * (length_ns - busy_ns);
        double carried_ns = busy_ns < length_ns ? 0 : MIN(MAX(span_ns - length_ns, 0), latency_ns);
        cost += cycle->weight *
                (energy + problem->price * MAX(took_ns - length_ns, 0) + exit * carried_ns);
    }
    return cost;
}

/* The length that this share of the cycles' weight falls short of. */
static double length_at_share(const struct plan_problem *problem, double total_weight, double share)
{
    double least_ns = 0;
    for (int i = 0; i < problem->count; i++) {
        double length_ns = problem->cycles[i].length_ns, below = 0;
        for (int j = 0; length_ns > least_ns && j < problem->count; j++)
            below += problem->cycles[j].length_ns < length_ns ? problem->cycles[j].weight : 0;
        if (length_ns > least_ns && below <= share * total_weight)
            least_ns = length_ns;
    }
    return least_ns;
}

static uint32_t next_frequency(const struct frequency_range *range, uint32_t freq_khz)
{
    return frequency_at_least(
        range, freq_khz + MAX((double)(range->top_khz - range->floor_khz) / MAX_FREQUENCIES, 1));
}

struct frequency_plan plan_phase(const struct plan_problem *problem, int64_t now_ns,
                                 int64_t entry_khz, double most_added_ns)
{
    const struct frequency_range *range = problem->range;
    double weight = 0, from_ns = (double)now_ns + range->latency_ns;
    for (int i = 0; i < problem->count; i++)
        weight += problem->cycles[i].weight;
    double usual_ns = length_at_share(problem, weight, 0.5);
    double ends_ns[] = {HOLD_FACTOR * usual_ns + range->latency_ns, usual_ns,
                        length_at_share(problem, weight, 0.1)};
    double done_ns = from_ns / slowness_at(problem, entry_khz);
    double change_cost = CHANGE_COST * usual_ns * weight;

    struct span best = {0, from_ns, from_ns};
    double least = phase_cost(problem, best, done_ns) + (entry_khz ? change_cost : 0);
    for (uint32_t khz = range->floor_khz; frequency_stretch(range, khz, 1) >= MIN_STRETCH;
         khz = next_frequency(range, khz)) {
        double added_share = 1 - 1 / slowness_at(problem, khz);
        for (size_t i = 0; i < ARRAY_LENGTH(ends_ns); i++) {
            struct span span = {khz, from_ns, ends_ns[i]};
            if (span.until_ns <= from_ns || (span.until_ns - from_ns) * added_share > most_added_ns)
                continue;
            double cost = phase_cost(problem, span, done_ns) + (khz == entry_khz ? 0 : change_cost);
            if (cost < least)
                least = cost, best = span;
        }
    }
    if (!best.freq_khz)
        return (struct frequency_plan){0};
    return (struct frequency_plan){now_ns,
                                   {{best.freq_khz, (int64_t)best.until_ns - range->latency_ns}}};
}

static double wait_gain(const struct plan_problem *problem, int64_t now_ns, double until_ns)
{
    const struct frequency_range *range = problem->range;
    const double from_ns = (double)now_ns + range->latency_ns;
    const double saving = 1 - power_at(range, range->floor_khz);
    const double exit = MAX(exit_price(problem, range->floor_khz), LEAST_EXIT_PRICE * saving);
    double gain = 0;
    for (const struct cycle *cycle = problem->cycles; cycle < problem->cycles + problem->count;
         cycle++) {
        double end_ns = cycle->length_ns;
        double carried_ns = MIN(until_ns, end_ns + range->latency_ns) - MAX(end_ns, from_ns);
        if (end_ns > (double)now_ns)
            gain += cycle->weight *
                    (saving * MAX(MIN(end_ns, until_ns) - from_ns, 0) - exit * MAX(carried_ns, 0));
    }
    return gain;
}

struct frequency_plan plan_wait(const struct plan_problem *problem, int64_t now_ns)
{
    const struct frequency_range *range = problem->range;
    const double forever_ns = (double)INT64_MAX;
    double most = 0, best_ns = 0;
    for (int i = 0; i <= problem->count; i++) {
        double until_ns = i == 0 ? forever_ns : problem->cycles[i - 1].length_ns;
        double gain = wait_gain(problem, now_ns, until_ns);
        if (gain > most)
            most = gain, best_ns = until_ns;
    }
    if (most <= 0)
        return (struct frequency_plan){0};
    int64_t until_ns = best_ns < forever_ns ? (int64_t)best_ns - range->latency_ns : INT64_MAX;
    return (struct frequency_plan){now_ns, {{range->floor_khz, until_ns}}};
}
