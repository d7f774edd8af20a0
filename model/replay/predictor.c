#include "model/replay/predictor.h"

#include <math.h>
#include <stdlib.h>

#include "common/util/hash.h"

/* One pass over the queue asks for the same few predictions many times. */
struct cache_entry {
    long generation; /* the entry is valid while this is the predictor's generation */
    struct speedup_estimate estimate;
};

struct predictor {
    const struct replay_setup *setup;
    struct pairing_policy policy;
    struct profiles *profiles;
    long generation;
    struct cache_entry *cache; /* by application and partner */
    struct profile_key keys[SPEEDUPS_MAX_APPLICATIONS];
    struct application apps[SPEEDUPS_MAX_APPLICATIONS];
};

/* Between 0 and 1, and the same for the same seed and numbers. */
static double draw(const struct predictor *predictor, uint64_t first, uint64_t second)
{
    uint64_t bits = hash_mix(hash_mix(hash_mix(predictor->setup->seed) + first) + second);
    return ((double)(bits >> 11) + 0.5) * 0x1p-53;
}

static double draw_normal(const struct predictor *predictor, uint64_t number)
{
    return sqrt(-2 * log(draw(predictor, number, 1))) * cos(2 * M_PI * draw(predictor, number, 2));
}

/* Every partner is allowed, and they are ranked at random. */
static struct speedup_estimate predict_randomly(const void *context, const struct application *app,
                                                const struct application *partner)
{
    return (struct speedup_estimate){1.1 + (partner ? draw(context, app->id, partner->id) / 10 : 0),
                                     true};
}

/* Stock cons_tres with one weft_memory on each node: the same, but it cannot put two memory-bound
 * jobs together. */
static struct speedup_estimate predict_by_resource(const void *context,
                                                   const struct application *app,
                                                   const struct application *partner)
{
    if (partner && app->declared == CLASS_MEMORY && partner->declared == CLASS_MEMORY)
        return (struct speedup_estimate){SPEEDUP_MIN, true};
    return predict_randomly(context, app, partner);
}

static bool pairs_randomly(const struct replay_setup *setup)
{
    return setup->policy == REPLAY_RANDOM || setup->policy == REPLAY_LUA;
}

static struct speedup_estimate predict_from_table(const void *context,
                                                  const struct application *app,
                                                  const struct application *partner)
{
    const struct predictor *predictor = context;
    int column = partner ? (int)partner->program : SPEEDUPS_IDLE;
    return (struct speedup_estimate){
        speedups_get(predictor->setup->speedups, (int)app->program, column), true};
}

static struct speedup_estimate predict_from_profiles(const void *context,
                                                     const struct application *app,
                                                     const struct application *partner)
{
    const struct predictor *predictor = context;
    if (!partner)
        return profiles_predict(predictor->profiles, app, NULL);
    size_t count = (size_t)speedups_count(predictor->setup->speedups);
    struct cache_entry *entry = &predictor->cache[app->program * count + partner->program];
    if (entry->generation != predictor->generation)
        *entry = (struct cache_entry){predictor->generation,
                                      profiles_predict(predictor->profiles, app, partner)};
    return entry->estimate;
}

static enum job_class class_as_profiled(const void *context, const struct application *app)
{
    return profiles_traits(predictor_profiles(context), app).class;
}

static enum job_class class_as_declared(const void *context, const struct application *app)
{
    (void)context;
    return app->declared;
}

/* As if every user knew the right --stripe-class: the one that importing the table gives. */
static int declare_classes(struct predictor *predictor)
{
    const struct speedups *table = predictor->setup->speedups;
    int count = speedups_count(table), stride = count / PROFILE_MAX_RUNS + 1, status = 0;
    struct profiles *imported = profiles_create();
    if (!imported)
        return -1;
    for (int row = 0; row < count && status == 0; row++) {
        for (int partner = SPEEDUPS_IDLE; partner < count && status == 0; partner += stride) {
            struct run run = run_of_speedup(0, partner < 0 ? 0 : predictor->apps[partner].id,
                                            speedups_get(table, row, partner));
            status = profiles_add_run(imported, &predictor->keys[row], &run);
        }
    }
    profiles_refit(imported);
    for (int row = 0; row < count; row++)
        predictor->apps[row].declared = profiles_traits(imported, &predictor->apps[row]).class;
    profiles_destroy(imported);
    return status;
}

struct predictor *predictor_create(const struct replay_setup *setup)
{
    struct predictor *predictor = calloc(1, sizeof *predictor);
    if (!predictor)
        return NULL;
    predictor->setup = setup;
    predictor->policy = setup->limits;
    if (pairs_randomly(setup))
        predictor->policy.max_defer_s = 0;
    if (setup->policy == REPLAY_LUA)
        predictor->policy.max_slowdown_pct = 50;
    /* Each application has a user of its own, which is when learning is slowest. */
    for (int row = 0; row < speedups_count(setup->speedups); row++) {
        predictor->keys[row] = profile_key_make((uint32_t)row, "application", 1);
        predictor->apps[row] = (struct application){profile_key_id(&predictor->keys[row]),
                                                    (uint64_t)row, CLASS_UNKNOWN};
    }
    bool declares = setup->policy == REPLAY_LUA || setup->policy == REPLAY_CLASS ||
                    setup->policy == REPLAY_ORACLE;
    size_t count = (size_t)speedups_count(setup->speedups);
    predictor->generation = 1;
    predictor->cache = calloc(count * count + 1, sizeof *predictor->cache);
    predictor->profiles = profiles_create();
    if (!predictor->cache || !predictor->profiles || (declares && declare_classes(predictor) < 0)) {
        predictor_destroy(predictor);
        return NULL;
    }
    return predictor;
}

void predictor_destroy(struct predictor *predictor)
{
    if (!predictor)
        return;
    profiles_destroy(predictor->profiles);
    free(predictor->cache);
    free(predictor);
}

struct pairing predictor_pairing(const struct predictor *predictor, const struct lane_map *lane_map)
{
    struct speedup_model model = {predictor, predict_from_profiles, class_as_profiled};
    if (predictor->setup->policy == REPLAY_RANDOM)
        model = (struct speedup_model){predictor, predict_randomly, class_as_declared};
    else if (predictor->setup->policy == REPLAY_LUA)
        model = (struct speedup_model){predictor, predict_by_resource, class_as_declared};
    else if (predictor->setup->policy == REPLAY_ORACLE)
        model = (struct speedup_model){predictor, predict_from_table, class_as_declared};
    return (struct pairing){&predictor->policy, lane_map, model, NULL};
}

const struct profiles *predictor_profiles(const struct predictor *predictor)
{
    return predictor->profiles;
}

struct application predictor_application(const struct predictor *predictor, int job)
{
    struct application app = predictor->apps[predictor->setup->jobs[job].app];
    if (pairs_randomly(predictor->setup))
        app.id = (profile_id)job + 1; /* so that each pair of jobs has a draw of its own */
    return app;
}

/* The learner sees only what a summary holds: instructions and seconds. It is not told the
 * instruction rate of a compact run, which differs between applications. */
double predictor_observe(struct predictor *predictor, int job, double took_s,
                         const struct exposure *exposure)
{
    const struct replay_job *traced = &predictor->setup->jobs[job];
    if (predictor->setup->policy != REPLAY_LEARNED)
        return traced->run_s / took_s;
    double rate = 1e9 * (1 + 4 * draw(predictor, (uint64_t)traced->app, 0));
    double error = exp(predictor->setup->noise * draw_normal(predictor, (uint64_t)job));
    struct summary summary = summary_unmeasured();
    summary.wall_s = took_s;
    summary.instructions = traced->run_s * rate * error;

    struct run run = run_describe(exposure ? RUN_LANE : RUN_COMPACT, job, took_s, &summary);
    run.transfer_share = NAN; /* the table says nothing of it */
    if (exposure)
        run.exposure = *exposure;
    profiles_learn(predictor->profiles, &predictor->keys[traced->app], &run, NULL);
    predictor->generation++;
    return profiles_measure(predictor->profiles, &predictor->keys[traced->app], &run);
}
