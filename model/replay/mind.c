#include "model/replay/mind.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "model/id_map.h"

/* One pass over the queue asks for the same few forecasts many times. */
struct memo {
    long edition; /* of the profiles; it holds while that is the present one */
    struct forecast forecast;
};

struct mind {
    const struct replay_setup *setup;
    struct pairing_policy policy;
    struct profiles *profiles;
    long edition;
    struct memo *memos; /* by application and partner */
    struct profile_key keys[SPEEDUPS_MAX_APPLICATIONS];
    struct application apps[SPEEDUPS_MAX_APPLICATIONS];
};

/* Between 0 and 1, and the same for the same seed and numbers. */
static double draw(const struct mind *mind, uint64_t first, uint64_t second)
{
    uint64_t bits = id_mix(id_mix(id_mix(mind->setup->seed) + first) + second);
    return ((double)(bits >> 11) + 0.5) * 0x1p-53;
}

static double draw_normal(const struct mind *mind, uint64_t number)
{
    return sqrt(-2 * log(draw(mind, number, 1))) * cos(2 * M_PI * draw(mind, number, 2));
}

/* Every partner is welcome, and chance ranks them. */
static struct forecast forecast_blindly(const void *knowledge, const struct application *app,
                                        const struct application *partner)
{
    return (struct forecast){1.1 + (partner ? draw(knowledge, app->id, partner->id) / 10 : 0),
                             true};
}

static struct forecast forecast_truly(const void *knowledge, const struct application *app,
                                      const struct application *partner)
{
    const struct mind *mind = knowledge;
    int column = partner ? (int)partner->program : SPEEDUPS_IDLE;
    return (struct forecast){speedups_get(mind->setup->speedups, (int)app->program, column), true};
}

static struct forecast forecast_from_memo(const void *knowledge, const struct application *app,
                                          const struct application *partner)
{
    const struct mind *mind = knowledge;
    if (!partner)
        return profiles_forecast(mind->profiles, app, NULL);
    size_t count = (size_t)speedups_count(mind->setup->speedups);
    struct memo *memo = &mind->memos[app->program * count + partner->program];
    if (memo->edition != mind->edition)
        *memo = (struct memo){mind->edition, profiles_forecast(mind->profiles, app, partner)};
    return memo->forecast;
}

static enum job_class class_as_profiled(const void *knowledge, const struct application *app)
{
    return profiles_traits(mind_profiles(knowledge), app).class;
}

static enum job_class class_as_declared(const void *knowledge, const struct application *app)
{
    (void)knowledge;
    return app->declared;
}

/* As if every user knew the right --stripe-class: the one that importing the table gives. */
static int declare_classes(struct mind *mind)
{
    const struct speedups *table = mind->setup->speedups;
    int count = speedups_count(table), stride = count / PROFILE_MAX_RUNS + 1, status = 0;
    struct profiles *informed = profiles_create();
    if (!informed)
        return -1;
    for (int row = 0; row < count && status == 0; row++) {
        for (int partner = SPEEDUPS_IDLE; partner < count && status == 0; partner += stride) {
            struct run run = run_of_speedup(0, partner < 0 ? 0 : mind->apps[partner].id,
                                            speedups_get(table, row, partner));
            status = profiles_add_run(informed, &mind->keys[row], &run);
        }
    }
    profiles_refit(informed);
    for (int row = 0; row < count; row++)
        mind->apps[row].declared = profiles_traits(informed, &mind->apps[row]).class;
    profiles_destroy(informed);
    return status;
}

struct mind *mind_create(const struct replay_setup *setup)
{
    struct mind *mind = calloc(1, sizeof *mind);
    if (!mind)
        return NULL;
    mind->setup = setup;
    mind->policy = setup->limits;
    if (setup->policy == REPLAY_RANDOM)
        mind->policy.max_defer_s = 0;
    /* Each application has a user of its own, which is when learning is slowest. */
    for (int row = 0; row < speedups_count(setup->speedups); row++) {
        mind->keys[row] = profile_key_make((uint32_t)row, "application", 1);
        mind->apps[row] =
            (struct application){profile_key_id(&mind->keys[row]), (uint64_t)row, CLASS_UNKNOWN};
    }
    bool declares = setup->policy == REPLAY_CLASS || setup->policy == REPLAY_ORACLE;
    size_t count = (size_t)speedups_count(setup->speedups);
    mind->edition = 1;
    mind->memos = calloc(count * count + 1, sizeof *mind->memos);
    mind->profiles = profiles_create();
    if (!mind->memos || !mind->profiles || (declares && declare_classes(mind) < 0)) {
        mind_destroy(mind);
        return NULL;
    }
    return mind;
}

void mind_destroy(struct mind *mind)
{
    if (!mind)
        return;
    profiles_destroy(mind->profiles);
    free(mind->memos);
    free(mind);
}

struct adviser mind_adviser(const struct mind *mind)
{
    switch (mind->setup->policy) {
    case REPLAY_RANDOM:
        return (struct adviser){mind, forecast_blindly, class_as_declared};
    case REPLAY_ORACLE:
        return (struct adviser){mind, forecast_truly, class_as_declared};
    default:
        return (struct adviser){mind, forecast_from_memo, class_as_profiled};
    }
}

const struct pairing_policy *mind_policy(const struct mind *mind)
{
    return &mind->policy;
}

const struct profiles *mind_profiles(const struct mind *mind)
{
    return mind->profiles;
}

struct application mind_application(const struct mind *mind, int job)
{
    struct application app = mind->apps[mind->setup->jobs[job].app];
    if (mind->setup->policy == REPLAY_RANDOM)
        app.id = (profile_id)job + 1; /* so that each pair of jobs has a draw of its own */
    return app;
}

/* The learner sees what a summary holds: instructions and seconds. How many instructions a second
 * make a speed-up of 1 differs between applications, and it is not told. */
void mind_observe(struct mind *mind, int job, double took_s, const struct exposure *exposure)
{
    if (mind->setup->policy != REPLAY_LEARNED)
        return;
    const struct replay_job *facts = &mind->setup->jobs[job];
    double rate = 1e9 * (1 + 4 * draw(mind, (uint64_t)facts->app, 0));
    double error = exp(mind->setup->noise * draw_normal(mind, (uint64_t)job));
    struct summary summary = summary_unmeasured();
    summary.wall_s = took_s;
    summary.instructions = facts->run_s * rate * error;

    struct run run = run_describe(exposure ? RUN_LANE : RUN_COMPACT, job, took_s, &summary);
    run.transfer_share = NAN; /* the table says nothing of it */
    if (exposure)
        run.exposure = *exposure;
    profiles_learn(mind->profiles, &mind->keys[facts->app], &run, NULL);
    mind->edition++;
}
