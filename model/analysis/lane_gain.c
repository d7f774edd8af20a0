#include "model/analysis/lane_gain.h"

#include <math.h>
#include <stdlib.h>

#define SAME_INPUT_TOLERANCE 0.02
/* Runs that differ more than this, in the logarithm of their rates, had different inputs. */
#define MAX_DEVIATION 0.25
/* A few runs can agree by chance, and Slurm counts whole seconds. */
#define MIN_DEVIATION 0.01
#define ROUNDING_S 0.4

/* Of the logarithms of some runs' rates. */
struct moments {
    double count, mean, squares;
    double cpus; /* the mean */
};

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

int timed_run_compare(const void *a, const void *b)
{
    const struct timed_run *first = a, *second = b;
    if (first->application != second->application)
        return ORDER(first->application, second->application);
    if (first->basis != second->basis)
        return ORDER(first->basis, second->basis);
    return ORDER(first->input, second->input);
}

static int by_sums(const void *a, const void *b)
{
    return ORDER((uintptr_t)((const struct timed_run *)a)->sums,
                 (uintptr_t)((const struct timed_run *)b)->sums);
}

static struct moments moments_of(const struct timed_run *runs, size_t count)
{
    struct moments moments = {0};
    for (size_t i = 0; i < count; i++) {
        double value = log((double)runs[i].rate), step = value - moments.mean;
        moments.mean += step / ++moments.count;
        moments.squares += step * (value - moments.mean);
        moments.cpus += (runs[i].cpus - moments.cpus) / moments.count;
    }
    return moments;
}

static double deviation_of(const struct timed_run *run, double squares, double freedom)
{
    double least = fmax(MIN_DEVIATION, run->basis == BASIS_TIME ? ROUNDING_S / run->elapsed_s : 0);
    return fmax(sqrt(squares / freedom), least);
}

/* `error` is the margin of one run's logarithm. */
static void add_gain(struct job_sums *sums, const struct timed_run *runs, size_t count,
                     const struct moments *compact, double error)
{
    double speedup = exp(moments_of(runs, count).mean - compact->mean), elapsed_s = 0, held_s = 0;
    for (size_t i = 0; i < count; i++) {
        elapsed_s += runs[i].elapsed_s;
        held_s += (double)runs[i].cpus * runs[i].elapsed_s;
    }
    double compact_s = compact->cpus * elapsed_s * speedup;
    sums->compared_jobs += (unsigned)count;
    sums->compared_allocated_s += held_s;
    sums->gain_s += compact_s - held_s;
    sums->gain_margin_squares +=
        pow(compact_s * error, 2) * (1 / compact->count + 1 / (double)count);
    sums->gain_bases |= 1U << runs->basis;
}

static struct interval slowdown_of(const struct timed_run *run, const struct moments *compact)
{
    if (compact->count < 2)
        return (struct interval){NAN, NAN, NAN};
    double margin = interval_factor(compact->count - 1) * sqrt(1 + 1 / compact->count) *
                    deviation_of(run, compact->squares, compact->count - 1);
    double speed = run->rate / exp(compact->mean);
    return (struct interval){1 - speed, 1 - speed * exp(margin), 1 - speed / exp(margin)};
}

static void compare_runs(struct timed_run *runs, size_t count, struct job_sums *total,
                         slowed_run_visitor *visit, void *context)
{
    qsort(runs, count, sizeof *runs, by_sums);
    size_t first_lane = 0;
    while (first_lane < count && !runs[first_lane].sums)
        first_lane++;
    if (first_lane == 0 || first_lane == count || count < 3)
        return;
    struct moments compact = moments_of(runs, first_lane);
    struct moments lanes = moments_of(runs + first_lane, count - first_lane);
    double deviation = deviation_of(runs, compact.squares + lanes.squares, (double)count - 2);
    if (runs->basis == BASIS_TIME && deviation > MAX_DEVIATION)
        return;

    double error = interval_factor((double)count - 2) * deviation;
    add_gain(total, runs + first_lane, count - first_lane, &compact, error);
    for (size_t start = first_lane, end = start; start < count; start = end) {
        while (end < count && runs[end].sums == runs[start].sums)
            end++;
        add_gain(runs[start].sums, runs + start, end - start, &compact, error);
    }
    for (size_t i = first_lane; i < count; i++)
        if (runs[i].job && slowdown_is_clear(slowdown_of(&runs[i], &compact)))
            visit(&runs[i], slowdown_of(&runs[i], &compact), context);
}

void lane_gain_add(struct timed_run *runs, size_t count, struct job_sums *total,
                   slowed_run_visitor *visit, void *context)
{
    if (count > 0)
        qsort(runs, count, sizeof *runs, timed_run_compare);
    for (size_t start = 0, end = 1; start < count; start = end++) {
        const struct timed_run *first = &runs[start];
        while (end < count && runs[end].application == first->application &&
               runs[end].basis == first->basis &&
               runs[end].input <= first->input * (1 + SAME_INPUT_TOLERANCE))
            end++;
        compare_runs(runs + start, end - start, total, visit, context);
    }
}
