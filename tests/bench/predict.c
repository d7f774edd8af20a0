/* Usage: predict
 * The time of one prediction, and of all the work that one phase costs its rank. */
#include <stdio.h>

#include "model/power/phase_tracker.h"
#include "node/thread/scheduling.h"

#define PHASES 200000
#define MS INT64_C(1000000)

static int64_t now_ns(void)
{
    return clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
}

static double time_phases(struct phase_tracker *tracker)
{
    int64_t start_ns = now_ns(), clock_ns = 0;
    for (int64_t i = 0; i < PHASES; i++) {
        int64_t wait_ns = 4 * MS + i * 7919 % MS;
        phase_tracker_arrive(tracker, (uint64_t)(1 + i % 3), clock_ns += 10 * MS,
                             (struct hindsight){wait_ns, 1});
        phase_tracker_release(tracker, clock_ns += wait_ns, wait_ns);
    }
    return (double)(now_ns() - start_ns) / PHASES;
}

int main(void)
{
    static struct node_delay node;
    struct delay_account delay = {.node = &node, .nodes = 1};
    struct forecaster *forecaster = forecaster_create(&default_thresholds, NULL);
    struct phase_tracker *tracker =
        phase_tracker_create(&(struct phase_tracker_settings){.thresholds = default_thresholds});
    struct dvfs_policy *dvfs = dvfs_policy_create(
        &(struct dvfs_settings){.policy = DVFS_MODEL,
                                .range = {.floor_khz = 1500000, .top_khz = 2500000},
                                .delay = &delay,
                                .budget_pct = DVFS_DEFAULT_BUDGET_PCT});
    if (!forecaster || !tracker || !dvfs)
        return 1;

    struct forecast forecast;
    struct phase phase = {.site = 1, .compute_ns = MS, .wait_ns = MS, .early_sample = {MS, MS, 3}};
    forecaster_remember(forecaster, &phase);
    int64_t start_ns = now_ns();
    for (int i = 0; i < PHASES; i++)
        forecast_begin(&forecast, forecaster, 1, &phase);
    int64_t middle_ns = now_ns();
    for (int i = 0; i < PHASES; i++)
        forecast_refine(&forecast, forecaster, &phase.early_sample);
    printf("answer from history:      %.0f ns\n", (double)(middle_ns - start_ns) / PHASES);
    printf("answer from early sample: %.0f ns\n", (double)(now_ns() - middle_ns) / PHASES);
    printf("a phase, with learning:   %.0f ns\n", time_phases(tracker));
    phase_tracker_set_dvfs(tracker, dvfs);
    printf("and with a plan for dvfs: %.0f ns\n", time_phases(tracker));
    dvfs_policy_destroy(dvfs);
    phase_tracker_destroy(tracker);
    forecaster_destroy(forecaster);
    return 0;
}
