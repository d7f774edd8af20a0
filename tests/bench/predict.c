/* Usage: predict
 * The time of one prediction, and of all the work that one phase costs its rank. */
#include <stdio.h>

#include "model/criticality/pilot.h"
#include "node/scheduling.h"

#define PHASES 200000
#define MS INT64_C(1000000)

static int64_t now_ns(void)
{
    return clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
}

static double time_phases(struct pilot *pilot)
{
    int64_t start_ns = now_ns(), clock_ns = 0;
    for (int64_t i = 0; i < PHASES; i++) {
        int64_t wait_ns = 4 * MS + i * 7919 % MS;
        pilot_arrive(pilot, (uint64_t)(1 + i % 3), clock_ns += 10 * MS,
                     (struct hindsight){wait_ns, 1});
        pilot_release(pilot, clock_ns += wait_ns, wait_ns);
    }
    return (double)(now_ns() - start_ns) / PHASES;
}

int main(void)
{
    atomic_int_least64_t cost_ns = 0;
    struct forecaster *forecaster = forecaster_create(&default_thresholds, NULL);
    struct pilot *pilot = pilot_create(&(struct pilot_settings){.thresholds = default_thresholds});
    struct pace *pace = pace_create(&(struct pace_settings){
        PACE_MODEL, {.floor_khz = 1200000, .top_khz = 3000000}, &cost_ns, PACE_DEFAULT_BUDGET_PCT});
    if (!forecaster || !pilot || !pace)
        return 1;

    struct forecast forecast;
    struct phase phase = {.site = 1, .compute_ns = MS, .wait_ns = MS, .glimpse = {MS, MS, 3}};
    forecaster_remember(forecaster, &phase);
    int64_t start_ns = now_ns();
    for (int i = 0; i < PHASES; i++)
        forecast_begin(&forecast, forecaster, 1, &phase);
    int64_t middle_ns = now_ns();
    for (int i = 0; i < PHASES; i++)
        forecast_refine(&forecast, forecaster, &phase.glimpse);
    printf("answer from history:      %.0f ns\n", (double)(middle_ns - start_ns) / PHASES);
    printf("answer from a glimpse:    %.0f ns\n", (double)(now_ns() - middle_ns) / PHASES);
    printf("a phase, with learning:   %.0f ns\n", time_phases(pilot));
    pilot_set_pace(pilot, pace);
    printf("and with a plan for dvfs: %.0f ns\n", time_phases(pilot));
    pace_destroy(pace);
    pilot_destroy(pilot);
    forecaster_destroy(forecaster);
    return 0;
}
