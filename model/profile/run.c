#include "model/profile/run.h"

#include <math.h>

#define CACHE_LINE_BYTES 64
#define MIN_ELAPSED_S 10 /* Slurm counts whole seconds, and launching takes some */
#define MIN_SUMMARY_S 0.1
#define MAX_SLOWDOWN_INTERVAL 0.2 /* the widest confidence interval that is worth learning from */

static struct run run_blank(enum run_layout layout, int64_t ended)
{
    return (struct run){.ended = ended,
                        .layout = layout,
                        .lost_share = NAN,
                        .transfer_share = NAN,
                        .traffic_gb_s = NAN,
                        .misses_per_ki = NAN};
}

static void take_summary(struct run *run, const struct summary *summary)
{
    double compute_s = summary->wall_s - summary->mpi_s;
    run->transfer_share = fmax(0, summary->mpi_s - summary->slack_s) / summary->wall_s;
    if (compute_s > 0)
        run->traffic_gb_s = summary->misses * CACHE_LINE_BYTES / compute_s / 1e9;
    if (summary->instructions > 0)
        run->misses_per_ki = 1000 * summary->misses / summary->instructions;

    if (summary->wall_s < MIN_SUMMARY_S)
        return;
    run->rate = 1 / summary->wall_s;
    if (summary->instructions > 0) {
        run->basis = BASIS_INSTRUCTIONS;
        run->rate *= summary->instructions;
    } else if (summary->calls > 0 && summary->bytes > 0) {
        /* More steps show in the calls, and a larger problem in the bytes. */
        run->basis = BASIS_SAME_WORK;
        run->input = summary->calls * summary->bytes;
    } else if (summary->calls > 0) {
        run->input = summary->calls;
    }
}

struct run run_describe(enum run_layout layout, int64_t ended, double elapsed_s,
                        const struct summary *summary)
{
    struct run run = run_blank(layout, ended);
    if (elapsed_s >= MIN_ELAPSED_S)
        run.rate = 1 / elapsed_s;
    if (summary)
        take_summary(&run, summary);
    return run;
}

double run_lost_share(const struct exposure *exposure, const struct sharing_usage *usage)
{
    const struct slowdown *slowdown = &usage->slowdown;
    if (!slowdown->known || slowdown->high - slowdown->low > MAX_SLOWDOWN_INTERVAL ||
        usage->withheld_s > 0 || usage->qos.protected_s > 0)
        return NAN;
    /* The slowdown covers only the time with a partner, and a run covers the whole job. */
    double shared = 0;
    for (int i = 0; i < RUN_MAX_PARTNERS; i++)
        shared += exposure->with[i].share;
    return shared > 0 ? shared * (1 - sharing_usage_speed(usage)) : NAN;
}

struct run run_of_speedup(int64_t ended, profile_id partner, double speedup)
{
    struct run run = run_blank(RUN_LANE, ended);
    run.basis = BASIS_SPEEDUP;
    run.rate = speedup;
    run.exposure.with[0].partner = partner;
    run.exposure.with[0].share = partner ? 1 : 0;
    return run;
}
