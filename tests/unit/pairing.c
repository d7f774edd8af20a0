#include "tests/unit/unit.h"

#include <math.h>

#include "common/util/array.h"
#include "model/sched/pairing.h"

#define NODES 16

/* The first three are measured, and the others are known only by class. */
enum app {
    LIGHT,
    HEAVY,
    SENSITIVE,
    DECLARED_MEMORY,
    ALSO_DECLARED_MEMORY,
    DECLARED_COMPUTE,
    UNKNOWN
};

static const double measured[][4] = {
    /* beside LIGHT, HEAVY, SENSITIVE, and an idle lane */
    [LIGHT] = {1.0, 0.98, 1.0, 1.0},
    [HEAVY] = {1.6, 1.05, 1.3, 1.6},
    [SENSITIVE] = {1.1, 0.7, 1.05, 1.15},
};

static struct speedup_estimate predict(const void *context, const struct application *app,
                                       const struct application *partner)
{
    (void)context;
    if (app->program > SENSITIVE || (partner && partner->program > SENSITIVE))
        return (struct speedup_estimate){1.1, false};
    return (struct speedup_estimate){measured[app->program][partner ? partner->program : 3], true};
}

static enum job_class class_of(const void *context, const struct application *app)
{
    (void)context;
    return app->declared;
}

static struct profiles *profiles;
static struct lane_map *map;
static struct pairing_policy policy;
static struct yield yield;
static struct pairing pairing;
static int nodes[NODES];
static int down_node;

static int begin(void **state)
{
    (void)state;
    profiles = profiles_create();
    map = lane_map_create(NODES);
    policy = pairing_default_policy;
    pairing = (struct pairing){&policy, map, {NULL, predict, class_of}, &yield};
    yield = (struct yield){0};
    down_node = -1;
    return profiles && map ? 0 : -1;
}

static int end(void **state)
{
    (void)state;
    lane_map_destroy(map);
    profiles_destroy(profiles);
    return 0;
}

static struct sched_job job_of(enum app app, int node_count)
{
    static const enum job_class classes[] = {CLASS_COMPUTE, CLASS_MEMORY, CLASS_NETWORK,
                                             CLASS_MEMORY,  CLASS_MEMORY, CLASS_COMPUTE,
                                             CLASS_UNKNOWN};
    static uint32_t last_id;
    return (struct sched_job){.job_id = ++last_id,
                              .app = {app + 1, app, classes[app]},
                              .nodes = node_count,
                              .time_limit_s = 3600};
}

static uint32_t start(struct sched_job job, int first_node, int lane, double now_s)
{
    for (int i = 0; i < job.nodes; i++)
        nodes[i] = first_node + i;
    assert_int_equal(lane_map_enter(map, profiles, &job, nodes, lane, now_s, now_s), 0);
    return job.job_id;
}

static bool usable(int node, int lane, bool whole, void *context)
{
    (void)lane, (void)whole, (void)context;
    return node != down_node;
}

static struct decision decide_with(struct sched_job job, const struct sched_job *next_job,
                                   struct deferral *deferral, double now_s)
{
    struct pairing_request request = {
        &job, now_s, usable, NULL, &next_job, next_job != NULL, .deferral = deferral};
    return pairing_decide(&pairing, &request, nodes);
}

static struct decision decide(struct sched_job job)
{
    return decide_with(job, NULL, NULL, 0);
}

static enum pairing_reason check(struct sched_job job, struct sched_job partner)
{
    return pairing_rate(&pairing, &job, &partner).reason;
}

static void the_partner_with_the_best_joint_speedup_is_chosen(void **state)
{
    (void)state;
    start(job_of(HEAVY, 4), 0, 0, 0);
    uint32_t light = start(job_of(LIGHT, 4), 4, 1, 0);
    struct decision decision = decide(job_of(HEAVY, 4));
    assert_int_equal(decision.action, PAIRING_START);
    assert_int_equal(decision.other_job, light);
    assert_int_equal(decision.lane, 0);
    assert_memory_equal(nodes, ((int[]){4, 5, 6, 7}), 4 * sizeof *nodes);
    assert_true(decision.speedup == 1.6);
}

static void among_equal_partners_a_like_size_and_end_decide(void **state)
{
    (void)state;
    struct sched_job brief = job_of(LIGHT, 4);
    brief.time_limit_s = 60;
    start(job_of(LIGHT, 2), 0, 0, 0);
    start(job_of(LIGHT, 6), 2, 0, 0);
    uint32_t alike = start(job_of(LIGHT, 4), 8, 0, 0);
    start(brief, 12, 0, 0);
    assert_int_equal(decide(job_of(HEAVY, 4)).other_job, alike);
}

static void nodes_that_slurm_withholds_are_never_chosen(void **state)
{
    (void)state;
    start(job_of(LIGHT, 2), 0, 0, 0);
    down_node = 1;
    assert_int_equal(decide(job_of(HEAVY, 2)).action, PAIRING_START);
    assert_true(nodes[0] == 0 && nodes[1] == 2);
    assert_int_equal(decide(job_of(HEAVY, NODES)).reason, REASON_NO_LANES);
}

static void a_pairing_that_slows_either_job_too_much_is_refused(void **state)
{
    (void)state;
    uint32_t sensitive = start(job_of(SENSITIVE, NODES), 0, 0, 0);
    struct decision decision = decide(job_of(HEAVY, NODES));
    assert_int_equal(decision.action, PAIRING_WAIT);
    assert_int_equal(decision.reason, REASON_SLOWDOWN);
    assert_int_equal(decision.other_job, sensitive);
    assert_int_equal(check(job_of(SENSITIVE, 2), job_of(HEAVY, 2)), REASON_SLOWDOWN);
    policy.max_slowdown_pct = 35;
    assert_int_equal(decide(job_of(HEAVY, NODES)).action, PAIRING_START);
}

static bool is_last_resort(enum app app, enum app partner_app)
{
    struct sched_job job = job_of(app, 2), partner = job_of(partner_app, 2);
    struct pair_rating rating = pairing_rate(&pairing, &job, &partner);
    assert_int_equal(rating.reason, REASON_NONE);
    return rating.last_resort;
}

static void like_jobs_are_a_last_resort_unless_measurements_say_otherwise(void **state)
{
    (void)state;
    assert_true(is_last_resort(DECLARED_MEMORY, ALSO_DECLARED_MEMORY));
    assert_true(is_last_resort(DECLARED_COMPUTE, DECLARED_COMPUTE));
    assert_true(is_last_resort(LIGHT, LIGHT));
    assert_false(is_last_resort(HEAVY, HEAVY));
    assert_false(is_last_resort(DECLARED_MEMORY, DECLARED_COMPUTE));
}

static void unknown_jobs_of_one_name_share_only_when_nothing_else_is_free(void **state)
{
    (void)state;
    uint32_t first = start(job_of(UNKNOWN, 8), 0, 0, 0);
    assert_int_equal(decide(job_of(UNKNOWN, 8)).other_job, 0);
    down_node = 15;
    assert_int_equal(decide(job_of(UNKNOWN, 8)).other_job, first);
}

static void a_small_job_is_kept_from_slowing_a_large_one(void **state)
{
    (void)state;
    start(job_of(HEAVY, NODES), 0, 0, 0);
    assert_int_equal(decide(job_of(HEAVY, 2)).reason, REASON_LARGER_PARTNER);
    assert_int_equal(decide(job_of(LIGHT, 2)).action, PAIRING_START);
    start(job_of(HEAVY, 8), 0, 1, 0);
    assert_int_equal(decide(job_of(HEAVY, 2)).action, PAIRING_START);
}

static void owners_labels_and_kinds_of_lane_are_honoured(void **state)
{
    (void)state;
    struct sched_job own = job_of(LIGHT, 2), other = job_of(HEAVY, 2);
    other.uid = 1;
    policy.share = SHARE_USER;
    assert_int_equal(check(own, other), REASON_OWNER);
    policy.share = SHARE_ACCOUNT;
    assert_int_equal(check(own, other), REASON_NONE);
    other.account = 1;
    assert_int_equal(check(own, other), REASON_OWNER);
    policy.share = SHARE_ANYONE;

    struct sched_job odd[] = {other, other, other, other};
    odd[0].label = 1;
    odd[1].own_user_only = odd[2].spread = odd[3].isolate = true;
    const enum pairing_reason expected[] = {REASON_OWNER, REASON_OWNER, REASON_SPREAD,
                                            REASON_LANE_KIND};
    for (size_t i = 0; i < ARRAY_LENGTH(odd); i++) {
        assert_int_equal(check(own, odd[i]), expected[i]);
        assert_int_equal(check(odd[i], own), expected[i]);
    }
    own.isolate = true;
    assert_int_equal(check(own, odd[3]), REASON_NONE);
}

static struct sched_job protect(struct sched_job job)
{
    job.protect_pct = 5;
    job.min_share = 0.5;
    return job;
}

static void jobs_never_pair_if_a_protection_target_cannot_be_met(void **state)
{
    (void)state;
    struct sched_job light = job_of(LIGHT, 2), heavy = job_of(HEAVY, 2);
    assert_int_equal(check(protect(light), protect(heavy)), REASON_PROTECTION);
    assert_int_equal(check(protect(heavy), light), REASON_NONE);
    assert_int_equal(check(protect(heavy), heavy), REASON_PROTECTION);
    assert_int_equal(check(heavy, protect(heavy)), REASON_PROTECTION);
    assert_int_equal(check(protect(job_of(UNKNOWN, 2)), heavy), REASON_NONE);
    struct sched_job unasked = light;
    unasked.by_default = true;
    assert_int_equal(check(protect(heavy), unasked), REASON_PROTECTION);
    assert_int_equal(check(unasked, protect(heavy)), REASON_PROTECTION);

    /* This target can be met, but only by pausing the partner beyond the slowdown limit. */
    heavy = protect(heavy);
    heavy.protect_pct = 20;
    assert_int_equal(check(heavy, job_of(HEAVY, 2)), REASON_SLOWDOWN);
}

static void a_job_is_deferred_for_a_better_partner_only_where_that_helps(void **state)
{
    (void)state;
    struct sched_job job = job_of(SENSITIVE, 8), better = job_of(HEAVY, 8),
                     smaller = job_of(HEAVY, 4);
    start(job_of(LIGHT, 8), 0, 0, 0);
    assert_int_equal(decide_with(job, &better, &(struct deferral){0}, 0).action, PAIRING_START);
    down_node = 15;
    struct decision decision = decide_with(job, &better, &(struct deferral){0}, 0);
    assert_int_equal(decision.action, PAIRING_DEFER);
    assert_int_equal(decision.other_job, better.job_id);
    assert_int_equal(decide_with(job, &smaller, &(struct deferral){0}, 0).action, PAIRING_START);
    assert_int_equal(decide_with(job, &better, NULL, 0).action, PAIRING_START);
    policy.max_defer_s = 0;
    assert_int_equal(decide_with(job, &better, &(struct deferral){0}, 0).action, PAIRING_START);
}

/* How often a rejected job is deferred, if it is tested every `step_s`. */
static int count_deferrals(double step_s, bool others_start)
{
    struct sched_job job = job_of(SENSITIVE, NODES), next_job = job_of(LIGHT, NODES);
    struct deferral deferral = {0};
    int count = 0;
    while (count < 1000 &&
           decide_with(job, &next_job, &deferral, count * step_s).action == PAIRING_DEFER) {
        if (others_start)
            lane_map_leave(map, profiles, start(next_job, 0, 1, 0), 0, NULL);
        count++;
    }
    assert_int_equal(decide_with(job, &next_job, &deferral, count * step_s).action, PAIRING_WAIT);
    return count;
}

static void deferral_ends_by_time_by_count_or_when_no_job_starts(void **state)
{
    (void)state;
    start(job_of(HEAVY, NODES), 0, 0, 0);
    assert_int_equal(count_deferrals(policy.max_defer_s / 10, true), 10);
    assert_int_equal(count_deferrals(1, true), PAIRING_MAX_OVERTAKES);
    assert_int_equal(count_deferrals(30, false), 4);
}

/* Decides about an automatic HEAVY job of 4 lanes, at the head of a deep queue of LIGHT ones. */
static enum pairing_action decide_automatic(int idle_nodes, struct deferral *deferral, double now_s)
{
    struct sched_job job = job_of(HEAVY, 4), next = job_of(LIGHT, 4);
    const struct sched_job *next_jobs[PAIRING_LOOKAHEAD];
    for (int i = 0; i < PAIRING_LOOKAHEAD; i++)
        next_jobs[i] = &next;
    job.automatic = next.automatic = true;
    struct pairing_request request = {
        &job,    now_s, usable, NULL, next_jobs, PAIRING_LOOKAHEAD, {NODES, idle_nodes, 100},
        deferral};
    return pairing_decide(&pairing, &request, nodes).action;
}

static void an_automatic_job_waits_only_for_time_that_striping_has_saved(void **state)
{
    (void)state;
    struct sched_job compact = job_of(LIGHT, NODES - 2);
    compact.spread = yield.enabled = true;
    assert_int_equal(decide_automatic(NODES, &(struct deferral){0}, 1), PAIRING_START);
    start(compact, 0, 0, 0);
    assert_int_equal(decide_automatic(2, &(struct deferral){0}, 1), PAIRING_COMPACT);

    struct deferral deferral = {0};
    yield.credit_node_s = 100 * NODES;
    assert_int_equal(decide_automatic(2, &deferral, 1), PAIRING_WAIT);
    assert_int_equal(decide_automatic(2, &deferral, 100), PAIRING_WAIT);
    assert_int_equal(decide_automatic(2, &deferral, 101), PAIRING_COMPACT);
}

static void add_runs(int count, double speedup, double idle_share)
{
    for (int i = 0; i < count; i++)
        yield_add(&yield, (struct lane_run){7200, 7200 * idle_share, speedup}, NODES, 0);
}

static void trials_enable_striping_only_on_a_measured_gain(void **state)
{
    (void)state;
    add_runs(30, NAN, 0);
    add_runs(3, 1.5, 0.9); /* fast only because a lane that others needed was idle */
    add_runs(5, 1.2, 0);
    assert_false(yield.enabled);
    add_runs(5, 1.2, 0);
    assert_true(yield.enabled);
}

static void trials_pause_where_they_show_no_gain(void **state)
{
    (void)state;
    assert_int_equal(decide_automatic(NODES, NULL, 0), PAIRING_START);
    add_runs(9, 1, 0);
    assert_int_equal(decide_automatic(NODES, NULL, 71 * 3600), PAIRING_COMPACT);
    assert_int_equal(decide_automatic(NODES, NULL, 73 * 3600), PAIRING_START);
}

static void striping_is_disabled_when_idle_lanes_or_slow_runs_undo_the_gain(void **state)
{
    (void)state;
    for (int slow = 0; slow < 2; slow++) {
        yield = (struct yield){0};
        add_runs(100, 1.2, 0.1);
        assert_true(yield.enabled);
        add_runs(slow ? 100 : 300, slow ? 0.8 : 1.2, slow ? 0 : 0.6);
        assert_false(yield.enabled);
        assert_int_equal(decide_automatic(NODES, NULL, 0), PAIRING_COMPACT);
    }
}

static void idle_lanes_cost_only_while_a_waiting_job_would_fit_in_them(void **state)
{
    (void)state;
    uint32_t job = start(job_of(LIGHT, 8), 0, 0, 0);
    lane_map_update_demand(map, 1, (int[]){6}, 1, 100);
    lane_map_update_demand(map, 1, (int[]){6, 5}, 2, 200);
    start(job_of(LIGHT, 6), 0, 1, 210);
    lane_map_update_demand(map, 1, NULL, 0, 220);
    assert_true(lane_map_idle_node_s(map, job, 1000) == 10 * 4 + 10 * 1);
}

static void the_lane_map_gives_no_lane_twice_and_remembers_partners(void **state)
{
    (void)state;
    uint32_t first = start(job_of(HEAVY, 4), 0, 0, 0);
    struct sched_job clashing = job_of(LIGHT, 2);
    assert_int_equal(lane_map_enter(map, profiles, &clashing, (int[]){4, 3}, 0, 0, 0), -1);
    assert_null(lane_map_job(map, 4, 0));

    lane_map_leave(map, profiles, start(job_of(LIGHT, 2), 0, 1, 100), 400, NULL);
    struct exposure exposure;
    assert_true(lane_map_leave(map, profiles, first, 1000, &exposure));
    assert_int_equal(exposure.with[0].partner, LIGHT + 1);
    assert_true(exposure.with[0].share == 0.3 && exposure.with[1].partner == 0);
}

static void throttled_time_is_not_learned_from(void **state)
{
    (void)state;
    uint32_t first = start(job_of(HEAVY, 4), 0, 0, 0);
    start(protect(job_of(LIGHT, 2)), 2, 1, 0);
    uint32_t protected_job = start(protect(job_of(LIGHT, 2)), 0, 1, 0);
    assert_false(lane_map_leave(map, profiles, first, 1000, NULL));
    assert_false(lane_map_leave(map, profiles, protected_job, 1000, NULL));
}

#define lane_map_test(test) cmocka_unit_test_setup_teardown(test, begin, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        lane_map_test(the_partner_with_the_best_joint_speedup_is_chosen),
        lane_map_test(among_equal_partners_a_like_size_and_end_decide),
        lane_map_test(nodes_that_slurm_withholds_are_never_chosen),
        lane_map_test(a_pairing_that_slows_either_job_too_much_is_refused),
        lane_map_test(like_jobs_are_a_last_resort_unless_measurements_say_otherwise),
        lane_map_test(unknown_jobs_of_one_name_share_only_when_nothing_else_is_free),
        lane_map_test(a_small_job_is_kept_from_slowing_a_large_one),
        lane_map_test(owners_labels_and_kinds_of_lane_are_honoured),
        lane_map_test(jobs_never_pair_if_a_protection_target_cannot_be_met),
        lane_map_test(a_job_is_deferred_for_a_better_partner_only_where_that_helps),
        lane_map_test(deferral_ends_by_time_by_count_or_when_no_job_starts),
        lane_map_test(an_automatic_job_waits_only_for_time_that_striping_has_saved),
        lane_map_test(trials_enable_striping_only_on_a_measured_gain),
        lane_map_test(trials_pause_where_they_show_no_gain),
        lane_map_test(striping_is_disabled_when_idle_lanes_or_slow_runs_undo_the_gain),
        lane_map_test(idle_lanes_cost_only_while_a_waiting_job_would_fit_in_them),
        lane_map_test(the_lane_map_gives_no_lane_twice_and_remembers_partners),
        lane_map_test(throttled_time_is_not_learned_from),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
