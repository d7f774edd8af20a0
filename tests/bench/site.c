#include "tests/bench/site.h"

#include <math.h>
#include <stdlib.h>

#include "common/util/array.h"
#include "common/util/hash.h"

enum mix {
    NO_GAIN,
    ONE_PROGRAM,
    ALL_MEMORY,
    MOSTLY_ONE,
    HARMFUL,
    RICH
};

enum sizes {
    ONE_NODE,
    EQUAL,
    SMALL,
    ANY,
    WIDE
};

const char *const site_mix_names[] = {"no-gain",    "one-program", "all-memory",
                                      "mostly-one", "harmful",     "rich"};
static const char *const size_names[] = {"one-node", "equal", "small", "any", "wide"};
static const double loads[] = {0.5, 0.7, 0.9, INFINITY};
static const int cluster_sizes[] = {16, 32, 48, 64, 128};

#define MAX_APPS 12

static double uniform(uint64_t *random, double low, double high)
{
    return low + (high - low) * (double)(hash_mix(++*random) >> 11) * 0x1p-53;
}

static double log_uniform(uint64_t *random, double low, double high)
{
    return exp(uniform(random, log(low), log(high)));
}

/* A program runs beside itself as it does compact, except at a harmful site. There every partner
 * costs up to 40%, and even a job beside an idle lane can lose, as it would to a slow network. */
static struct speedups *make_table(uint64_t *random, enum mix mix, int apps)
{
    struct speedups *table = speedups_create(apps);
    double pressure[MAX_APPS] = {0};
    if (!table)
        abort();
    for (int app = 0; app < apps; app++) {
        bool streams = mix == ONE_PROGRAM || mix == ALL_MEMORY || (mix == MOSTLY_ONE && app == 0);
        pressure[app] =
            streams ? uniform(random, 0.8, 1) : uniform(random, 0, mix == RICH ? 1 : 0.5);
    }
    for (int app = 0; app < apps; app++) {
        double sensitivity = 0.6 * pressure[app] * uniform(random, 0.5, 1.5);
        double gain = sensitivity * pressure[app] + (mix == RICH ? uniform(random, 0, 0.15) : 0);
        for (int partner = SPEEDUPS_IDLE; partner < apps; partner++) {
            bool idle = partner == SPEEDUPS_IDLE;
            double speedup = exp(gain - (idle ? 0 : sensitivity * pressure[partner]) +
                                 (idle || partner == app ? 0 : uniform(random, -0.04, 0.04)));
            if (mix == HARMFUL)
                speedup = idle ? uniform(random, 0.9, 1.05) : uniform(random, 0.6, 0.95);
            speedups_add(table, app, partner, mix == NO_GAIN ? 1 : speedup);
        }
    }
    speedups_complete(table);
    return table;
}

static int draw_nodes(uint64_t *random, enum sizes sizes, int cluster)
{
    switch (sizes) {
    case ONE_NODE:
        return 1;
    case EQUAL:
        return cluster / 16 + 1;
    case SMALL:
        return (int)log_uniform(random, 1, cluster / 8.0 + 1);
    case ANY:
        return (int)log_uniform(random, 1, cluster / 2.0 + 1);
    case WIDE:
        break;
    }
    return (int)uniform(random, cluster / 8.0, cluster / 2.0 + 1);
}

/* Jobs run for 5 minutes to 8 hours, ask for up to four times that, and arrive at random. */
static void make_jobs(uint64_t *random, const struct site *site, enum sizes sizes,
                      const struct replay_setup *setup, struct replay_job *jobs)
{
    int apps = speedups_count(setup->speedups);
    double node_s = 0, now_s = 0;
    for (int i = 0; i < setup->job_count; i++) {
        struct replay_job *job = &jobs[i];
        job->run_s = round(log_uniform(random, 300, 8 * 3600));
        job->limit_s = round(job->run_s * uniform(random, 1, 4));
        job->nodes = draw_nodes(random, sizes, setup->nodes);
        job->app = (int)uniform(random, 0, apps);
        if (site->mix == MOSTLY_ONE && uniform(random, 0, 1) < 0.8)
            job->app = 0;
        node_s += job->run_s * job->nodes;
    }
    double gap_s = node_s / setup->nodes / site->load / setup->job_count;
    for (int i = 0; i < setup->job_count; i++)
        jobs[i].submit_s = round(now_s -= gap_s * log(uniform(random, 1e-12, 1)));
}

static struct replay_metrics replay(struct replay_setup setup, enum replay_policy policy)
{
    struct replay_outcome *outcomes = calloc((size_t)setup.job_count, sizeof *outcomes);
    setup.policy = policy;
    if (!outcomes || replay_run(&setup, outcomes, NULL) < 0)
        abort();
    struct replay_metrics metrics = replay_measure(&setup, outcomes);
    free(outcomes);
    return metrics;
}

struct site site_replay(uint64_t seed, int job_count, enum replay_policy policy)
{
    uint64_t random = hash_mix(seed);
    enum sizes sizes = seed / SITE_MIXES % SITE_SIZES;
    struct site site = {.mix = (int)(seed % SITE_MIXES),
                        .sizes = size_names[sizes],
                        .load = loads[seed / SITE_MIXES / SITE_SIZES % SITE_LOADS]};
    int apps = site.mix == ONE_PROGRAM ? 1 : (int)uniform(&random, 3, MAX_APPS + 1);
    struct speedups *table = make_table(&random, site.mix, apps);
    struct replay_job *jobs = calloc((size_t)job_count, sizeof *jobs);
    if (!jobs)
        abort();
    struct replay_setup setup = {
        .jobs = jobs,
        .job_count = job_count,
        .speedups = table,
        .nodes = cluster_sizes[hash_mix(++random) % ARRAY_LENGTH(cluster_sizes)],
        .by_default = true,
        .limits = pairing_default_policy,
        .noise = 0.03,
        .seed = seed};
    make_jobs(&random, &site, sizes, &setup, jobs);

    struct replay_metrics compact = replay(setup, REPLAY_COMPACT), chosen = replay(setup, policy);
    site.makespan = chosen.makespan_s / compact.makespan_s;
    site.turnaround = chosen.mean_turnaround_s / compact.mean_turnaround_s;
    site.longest_wait = MAX(chosen.max_wait_s, 1) / MAX(compact.max_wait_s, 1);
    site.striped_share = (double)chosen.striped_jobs / job_count;
    free(jobs);
    speedups_destroy(table);
    return site;
}
