/* The controller module: its global state, and the hooks that update it.
 *
 * Locks are taken in this order: slurmctld's, `mutex`, the store's.
 */
#include "selector/shared/controller.h"

#include <pthread.h>

#include "common/comment/sharing_usage.h"
#include "selector/ctld/allocate.h"
#include "selector/ctld/automatic.h"
#include "selector/ctld/cluster_load.h"
#include "selector/ctld/failure_file.h"
#include "selector/ctld/health.h"
#include "selector/ctld/housekeeping.h"
#include "selector/ctld/job_shape.h"
#include "selector/ctld/observation.h"
#include "selector/ctld/off_switch.h"
#include "selector/ctld/policy_file.h"
#include "selector/ctld/time_extension.h"
#include "selector/ctld/yield_file.h"
#include "selector/shared/job.h"
#include "store/store.h"

#define STORE_TIMEOUT_S 5

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct allocator allocator;
static struct alloc_state *const allocs = &allocator.allocs;
static struct policy_file policy_file;
static struct cluster_load cluster_load;
static bool yield_unsaved, failures_unsaved;
static struct store *store;

static bool save_a_file(void);
static void check_jobs(void);
static struct housekeeping housekeeping = {&mutex, save_a_file, check_jobs,
                                           .check_period_s = TIME_EXTENSION_PERIOD_S};

static const struct profiles *lock_state(void)
{
    pthread_mutex_lock(&mutex);
    return store_lock(store);
}

static void unlock_state(void)
{
    store_unlock(store);
    pthread_mutex_unlock(&mutex);
}

/* The next two functions are called with the mutex held. */

static void save_yield_soon(void)
{
    yield_unsaved = true;
    housekeeping_wake(&housekeeping);
}

/* This may scan the job list, so it must not be called from a job hook, which Slurm may call while
 * it holds that list's lock. */
static void look_at_queue(void)
{
    if (!allocs->lane_map || !cluster_load_refresh(&cluster_load, allocs))
        return;
    allocator.pending.taken = 0;
    if (cluster_load.head_count == 0 && allocator.yield.credit_node_s > 0) {
        allocator.yield.credit_node_s = 0;
        save_yield_soon();
    }
}

/* Starting and stopping */

/* The next three functions are called with the mutex held, and release it temporarily. */

static bool save_a_file(void)
{
    struct controller_health health;
    if (health_take(&health, store, allocator.yield.enabled)) {
        pthread_mutex_unlock(&mutex);
        health_save(&health);
        pthread_mutex_lock(&mutex);
        return true;
    }
    if (failures_unsaved) {
        failures_unsaved = false;
        pthread_mutex_unlock(&mutex);
        failure_file_save();
        pthread_mutex_lock(&mutex);
        return true;
    }
    if (!policy_file.unsaved && !yield_unsaved)
        return false;
    char *policy = policy_file.unsaved ? xstrdup(policy_file.good) : NULL;
    struct yield yield = allocator.yield;
    *(policy_file.unsaved ? &policy_file.unsaved : &yield_unsaved) = false;
    pthread_mutex_unlock(&mutex);
    if (policy)
        policy_file_save(policy);
    else
        yield_file_save(&yield);
    xfree(policy);
    pthread_mutex_lock(&mutex);
    return true;
}

/* Returns whether any job is due extra time, which takes the job write lock to give. */
static bool check_jobs_with(lock_level_t job_lock)
{
    slurmctld_lock_t locks = {
        .conf = READ_LOCK, .job = job_lock, .node = READ_LOCK, .part = READ_LOCK};
    bool due = false;
    pthread_mutex_unlock(&mutex);
    lock_slurmctld(locks);
    const struct profiles *profiles = lock_state();
    bool active = slurmctld_is_in_control() && !slurmctld_config.shutdown_time;
    if (active && job_lock == WRITE_LOCK)
        time_extension_apply(allocs, profiles, allocator.policy.grace_pct);
    else if (active)
        due = time_extension_is_due(allocs, profiles, allocator.policy.grace_pct);
    store_unlock(store);
    if (active && cluster_load.in_use)
        look_at_queue();
    unlock_slurmctld(locks);
    return due;
}

static void check_jobs(void)
{
    bool watches_queue = cluster_load.in_use && !LIST_EMPTY(&allocs->jobs);
    if ((allocs->mapped_jobs || watches_queue) && check_jobs_with(READ_LOCK))
        check_jobs_with(WRITE_LOCK);
}

static void log_store_error(const char *message)
{
    error("weft: %s", message);
}

static int start(void *cons_tres_plugin)
{
    struct errmsg err;
    char *path = xstrdup_printf("%s/" STORE_FILE_NAME, slurm_conf.state_save_location);
    if (!cons_tres_link(&allocator.stock, cons_tres_plugin))
        error_format(&err, "cons_tres lacks a required function; rebuild Weft for this Slurm");
    else
        store = store_open(path, log_store_error, &err);
    xfree(path);
    if (store && housekeeping_start(&housekeeping) != 0) {
        error_format(&err, "failed to start a thread");
        store_close(store);
        store = NULL;
    }
    if (!store) {
        error("weft: lane allocation disabled: %s", err.text);
        return SLURM_ERROR;
    }
    store_follow_only_while(store, slurmctld_is_in_control);
    /* Wait for the profiles, or the first jobs after a restart would be paired without them. */
    store_wait(store, STORE_TIMEOUT_S);
    return SLURM_SUCCESS;
}

static void forget_everything(void)
{
    alloc_state_clear(allocs);
    switch_map_clear(&allocator.switch_map);
    cluster_load_clear(&cluster_load);
    policy_file_clear(&policy_file);
    allocator.pending.count = 0;
}

static void stop(void)
{
    housekeeping_stop(&housekeeping);
    forget_everything();
    store_close(store);
    store = NULL;
}

/* A backup controller that gives up control keeps running. When it next takes over, Slurm replaces
 * the jobs without a call to any hook, and the primary may have written Weft's files. */
static void nodes_loaded(void)
{
    if (slurmctld_is_in_control())
        return;
    pthread_mutex_lock(&mutex);
    forget_everything();
    policy_file.unsaved = yield_unsaved = failures_unsaved = false;
    yield_file_load(&allocator.yield);
    failure_file_load();
    policy_file_load(&policy_file);
    policy_file_update(&policy_file, &allocator.policy);
    pthread_mutex_unlock(&mutex);
}

static void configured(void)
{
    const struct profiles *profiles = lock_state();
    policy_file_update(&policy_file, &allocator.policy);
    housekeeping_wake(&housekeeping);
    switch_map_clear(&allocator.switch_map);
    if (!alloc_state_refresh(allocs, profiles))
        error("weft: lane allocation disabled: out of memory");
    if (allocator.policy.off)
        off_switch_apply_to_queue();
    unlock_state();
}

/* Slurm does not always unload its plugins before it exits. It holds no lock here. */
static void saves_state(void)
{
    if (slurmctld_config.shutdown_time)
        store_wait(store, STORE_TIMEOUT_S);
}

/* Jobs */

static enum job_class class_of(const struct profiles *profiles, const struct profile_key *key,
                               enum job_class declared)
{
    struct application app = profiles_recognise(profiles, key, declared);
    return profiles_traits(profiles, &app).class;
}

/* An automatic job can always run as written, so that is how Slurm judges whether it can run. */
static bool asks_for_lanes(const struct job_test *request, const struct job_state *state)
{
    return !state->spread && !(state->automatic && request->mode == SELECT_MODE_TEST_ONLY) &&
           request->min_nodes > 0 && !WHOLE_NODE_IS(request->job->details, WHOLE_NODE_REQUIRED);
}

static int test_as_stock(const struct job_test *request)
{
    return allocator.stock.job_test(JOB_TEST_ARGUMENTS(request, request->excluded));
}

static void refresh_if_due(const struct profiles *profiles)
{
    if (allocs->stale || allocs->node_count != node_record_count)
        alloc_state_refresh(allocs, profiles);
}

/* Slurm picks the nodes for a reservation by testing a job without an id. */
static int test_plain_job(const struct job_test *request)
{
    if (request->mode == SELECT_MODE_TEST_ONLY || request->min_nodes == 0 || !request->job->job_id)
        return test_as_stock(request);
    const struct profiles *profiles = lock_state();
    if (allocs->protected_jobs)
        refresh_if_due(profiles);
    store_unlock(store);
    if (cluster_load.in_use && request->mode == SELECT_MODE_RUN_NOW)
        look_at_queue();
    bool restricted = allocs->protected_jobs > 0;
    int status = restricted ? allocate_plain(&allocator, request) : SLURM_ERROR;
    pthread_mutex_unlock(&mutex);
    return restricted ? status : test_as_stock(request);
}

static int test(const struct job_test *request)
{
    job_record_t *job = request->job;
    struct job_state state;
    if (!job->details)
        return test_as_stock(request);
    if (!job_state_parse(job->admin_comment, &state))
        return test_plain_job(request);

    const struct profiles *profiles = lock_state();
    if ((allocator.policy.off || state.restored) && IS_JOB_PENDING(job)) {
        unlock_state();
        off_switch_make_plain(job, &state);
        return test_plain_job(request);
    }
    refresh_if_due(profiles);
    int status = SLURM_ERROR;
    bool on_lanes = allocs->lane_map && asks_for_lanes(request, &state);
    bool as_written = !on_lanes;
    if (state.automatic && on_lanes) {
        look_at_queue();
        as_written =
            !automatic_test(&allocator, profiles, request, &state,
                            cluster_load_of_partition(&cluster_load, allocs, job), &status);
    } else if (on_lanes) {
        status = allocate_lane(&allocator, profiles, request, &state);
    }
    if (IS_JOB_PENDING(job)) {
        struct profile_key key = job_profile_key(job, &state);
        state.class = class_of(profiles, &key, state.declared);
        job_state_forget_run(&state);
        job_write_state(job, &state);
    }
    unlock_state();
    return as_written ? test_plain_job(request) : status;
}

/* A requeued job must not inherit the measurements of its earlier run. */
static void job_begins(job_record_t *job)
{
    job_remove_word(job, SUMMARY_PREFIX);
    job_remove_word(job, SHARING_USAGE_PREFIX);
    automatic_begin(job);
    job_shape_export_written(job);
    pthread_mutex_lock(&mutex);
    if (allocator.policy.off)
        off_switch_mark(job);
    pthread_mutex_unlock(&mutex);
}

static void job_runs(job_record_t *job)
{
    const struct profiles *profiles = lock_state();
    if (allocs->lane_map && (IS_JOB_RUNNING(job) || IS_JOB_SUSPENDED(job))) {
        const struct job_alloc *old = alloc_state_find(allocs, job->job_id);
        bool is_new = !old;
        if (old && job->job_resrcs && (int)job->job_resrcs->nhosts != old->node_count)
            time_extension_settle(allocs, profiles, job);
        alloc_state_add(allocs, profiles, job);
        if (is_new) {
            alloc_state_record_start(allocs, job);
            pending_queue_remove(&allocator.pending, job);
            cluster_load_job_started(&cluster_load, allocs, job);
        }
    }
    unlock_state();
}

static void job_frees_memory(job_record_t *job)
{
    pthread_mutex_lock(&mutex);
    alloc_state_limit_memory(allocs, job->job_id, job->details->pn_min_memory);
    pthread_mutex_unlock(&mutex);
}

static void job_pauses(job_record_t *job)
{
    const struct profiles *profiles = lock_state();
    time_extension_settle(allocs, profiles, job);
    alloc_state_set_suspended(allocs, profiles, job->job_id, true);
    unlock_state();
}

static void job_resumes(job_record_t *job)
{
    alloc_state_set_suspended(allocs, lock_state(), job->job_id, false);
    alloc_state_record_start(allocs, job);
    unlock_state();
}

static void job_ends(job_record_t *job)
{
    struct observation observation;
    const struct profiles *profiles = lock_state();
    time_extension_settle(allocs, profiles, job);
    time_extension_withdraw(job);
    bool useful = observation_take(allocs, profiles, job, &observation);
    cluster_load_update_lanes(&cluster_load, allocs);
    if (failure_file_note_end(job)) {
        failures_unsaved = true;
        housekeeping_wake(&housekeeping);
    }
    if (allocator.policy.off)
        off_switch_job_ended(job);
    unlock_state();
    automatic_end(job);
    if (useful)
        store_learn(store, &observation.key, &observation.run);
    if (observation.lane_run.held_node_s == 0)
        return;

    profiles = lock_state();
    if (useful)
        observation.lane_run.speedup =
            profiles_measure(profiles, &observation.key, &observation.run);
    automatic_account(&allocator.yield, observation.lane_run, job);
    save_yield_soon();
    unlock_state();
}

/* For job_submit */

static bool get_policy(struct policy *policy)
{
    pthread_mutex_lock(&mutex);
    *policy = allocator.policy;
    pthread_mutex_unlock(&mutex);
    return store != NULL;
}

static enum job_class get_class(const struct profile_key *key, enum job_class declared)
{
    enum job_class class = class_of(lock_state(), key, declared);
    unlock_state();
    return class;
}

PLUGIN_EXPORT const struct controller weft_controller = {
    .version = CONTROLLER_VERSION,
    .start = start,
    .stop = stop,
    .nodes_loaded = nodes_loaded,
    .configured = configured,
    .saves_state = saves_state,
    .test = test,
    .job_begins = job_begins,
    .job_runs = job_runs,
    .job_frees_memory = job_frees_memory,
    .job_pauses = job_pauses,
    .job_resumes = job_resumes,
    .job_ends = job_ends,
    .get_policy = get_policy,
    .get_class = get_class,
    .failed_on_a_lane = failure_file_has,
};
