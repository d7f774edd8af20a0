/* The controller module's state, and what each event does to it.
 *
 * Locks are taken in this order: slurmctld's, the mutex here, the store's.
 */
#include "selector/controller.h"

#include <pthread.h>

#include "common/comment/sharing_usage.h"
#include "common/util/thread.h"
#include "selector/allocate.h"
#include "selector/grace.h"
#include "selector/job.h"
#include "selector/lesson.h"
#include "selector/settings.h"
#include "store/store.h"

#define STORE_PATIENCE_S 5

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct allocator allocator;
static struct books *const books = &allocator.books;
static struct settings settings;
static struct store *store;

static struct {
    pthread_t thread;
    pthread_cond_t wake;
    bool stopping;
} keeper = {.wake = PTHREAD_COND_INITIALIZER};

static const struct profiles *enter(void)
{
    pthread_mutex_lock(&mutex);
    return store_lock(store);
}

static void leave(void)
{
    store_unlock(store);
    pthread_mutex_unlock(&mutex);
}

/* Starting and stopping */

/* These two are called with the mutex, and let go of it for a while. */

static void save_settings(void)
{
    char *good = xstrdup(settings.good);
    settings.unsaved = false;
    pthread_mutex_unlock(&mutex);
    settings_save(good);
    xfree(good);
    pthread_mutex_lock(&mutex);
}

static void grant_grace(void)
{
    slurmctld_lock_t locks = {.conf = READ_LOCK, .job = WRITE_LOCK, .node = READ_LOCK};
    pthread_mutex_unlock(&mutex);
    lock_slurmctld(locks);
    pthread_mutex_lock(&mutex);
    if (!slurmctld_config.shutdown_time)
        grace_grant(books);
    unlock_slurmctld(locks);
}

/* Slurm tells no plugin that a time limit is near, and no file may be written under its locks. */
static void *keep_house(void *unused)
{
    struct timespec next_grace = {0};
    pthread_mutex_lock(&mutex);
    while (settings.unsaved || !keeper.stopping) {
        if (settings.unsaved) {
            save_settings();
        } else if (pthread_cond_timedwait(&keeper.wake, &mutex, &next_grace) != 0) {
            next_grace.tv_sec = time(NULL) + GRACE_PERIOD_S;
            if (!LIST_EMPTY(&books->seats))
                grant_grace();
        }
    }
    pthread_mutex_unlock(&mutex);
    return unused;
}

static void log_trouble(const char *message)
{
    error("weft: %s", message);
}

static int start(void *cons_tres_plugin)
{
    settings_restore(&settings);
    settings_follow(&settings, &allocator.policy);

    struct errmsg err;
    char *path = xstrdup_printf("%s/" STORE_FILE_NAME, slurm_conf.state_save_location);
    if (!cons_tres_link(&allocator.stock, cons_tres_plugin))
        error_format(&err, "this cons_tres is not the one that Weft was built for");
    else
        store = store_open(path, log_trouble, &err);
    xfree(path);
    if (store && thread_start(&keeper.thread, "weft-keeper", keep_house, NULL) != 0) {
        error_format(&err, "cannot start a thread");
        store_close(store);
        store = NULL;
    }
    if (!store) {
        error("weft: no job will get a lane: %s", err.text);
        return SLURM_ERROR;
    }
    /* Otherwise the first jobs after a restart would be paired as if nothing were known. */
    store_wait(store, STORE_PATIENCE_S);
    return SLURM_SUCCESS;
}

static void stop(void)
{
    pthread_mutex_lock(&mutex);
    keeper.stopping = true;
    pthread_cond_signal(&keeper.wake);
    pthread_mutex_unlock(&mutex);
    pthread_join(keeper.thread, NULL);
    keeper.stopping = false;

    books_clear(books);
    settings_clear(&settings);
    store_close(store);
    store = NULL;
}

static void configured(void)
{
    const struct profiles *profiles = enter();
    settings_follow(&settings, &allocator.policy);
    pthread_cond_signal(&keeper.wake);
    if (!books_follow_nodes(books, profiles))
        error("weft: no job will get a lane: memory is short");
    leave();
}

/* Slurm holds no lock here. It does not always unload its plugins before it exits, and a backup
 * controller that gives way lives on to read the jobs anew. */
static void saves_state(void)
{
    if (!slurmctld_config.shutdown_time)
        return;
    pthread_mutex_lock(&mutex);
    books_clear(books);
    pthread_mutex_unlock(&mutex);
    store_wait(store, STORE_PATIENCE_S);
}

/* Jobs */

static enum job_class class_of(const struct profiles *profiles, const struct profile_key *key,
                               enum job_class declared)
{
    struct application app = profiles_recognise(profiles, key, declared);
    return profiles_traits(profiles, &app).class;
}

/* cons_tres ignores barred cores in a test of whether the job could ever run. */
static bool asks_for_lanes(const struct job_test *question, const struct job_state *job_state)
{
    return !job_state->spread && question->mode != SELECT_MODE_TEST_ONLY &&
           question->min_nodes > 0 && !WHOLE_NODE_IS(question->job->details, WHOLE_NODE_REQUIRED);
}

static int test_as_stock(const struct job_test *question)
{
    return allocator.stock.job_test(JOB_TEST_ARGUMENTS(question, question->excluded));
}

/* Only a striped partner can be held back, so no other job may join a protected one. */
static int test_plain_job(const struct job_test *question)
{
    if (question->mode != SELECT_MODE_RUN_NOW || question->preemptable)
        return test_as_stock(question);
    pthread_mutex_lock(&mutex);
    books_clear_protected(books, question->nodes);
    pthread_mutex_unlock(&mutex);
    bitstr_t *required = question->job->details->req_node_bitmap;
    return required && !bit_super_set(required, question->nodes) ? SLURM_ERROR
                                                                 : test_as_stock(question);
}

static int test(const struct job_test *question)
{
    job_record_t *job = question->job;
    struct job_state job_state;
    if (!job->details)
        return test_as_stock(question);
    if (!job_state_parse(job->admin_comment, &job_state))
        return test_plain_job(question);

    const struct profiles *profiles = enter();
    if (books->stale || books->node_count != node_record_count)
        books_follow_nodes(books, profiles);
    int status = books->lane_map && asks_for_lanes(question, &job_state)
                     ? allocate_lane(&allocator, profiles, question, &job_state)
                     : test_as_stock(question);
    if (IS_JOB_PENDING(job)) {
        struct profile_key key = job_profile_key(job, &job_state);
        job_state.class = class_of(profiles, &key, job_state.declared);
        job_state_forget_run(&job_state);
        job_put_state(job, &job_state);
    }
    leave();
    return status;
}

/* A job that was requeued must not be taken for its earlier run. */
static void job_begins(job_record_t *job)
{
    job_drop_word(job, SUMMARY_PREFIX);
    job_drop_word(job, SHARING_USAGE_PREFIX);
}

static void note_partner(uint32_t job_id, uint32_t partner_id)
{
    job_record_t *job = find_job_record(job_id);
    struct job_state job_state;
    if (job && job_state_parse(job->admin_comment, &job_state)) {
        job_state_add_partner(&job_state, partner_id);
        job_put_state(job, &job_state);
    }
}

static void announce(job_record_t *job, const struct seat *seat)
{
    struct job_state job_state = seat->job_state;
    job_state.lane = seat->lane;
    job_state.waits[0] = '\0';
    uint32_t latest = 0;
    for (int i = 0; i < seat->stake_count; i++) {
        const struct seat *partner = books->nodes[seat->stakes[i].node].holders[!seat->lane];
        if (!partner || partner->job_id == latest)
            continue;
        latest = partner->job_id;
        job_state_add_partner(&job_state, latest);
        note_partner(latest, job->job_id);
    }
    job_put_state(job, &job_state);
}

static void job_runs(job_record_t *job)
{
    const struct profiles *profiles = enter();
    if (books->lane_map && (IS_JOB_RUNNING(job) || (IS_JOB_SUSPENDED(job) && job->priority))) {
        bool is_new = !books_seat(books, job->job_id);
        const struct seat *seat = books_enter(books, profiles, job);
        if (is_new && seat && seat->lane != JOB_STATE_NO_LANE) {
            waiting_remove(&allocator.waiting, job->job_id);
            announce(job, seat);
        }
    }
    leave();
}

/* Slurm changes the job's state only afterwards. */
static void job_resumes(job_record_t *job)
{
    const struct profiles *profiles = enter();
    if (books->lane_map)
        books_enter(books, profiles, job);
    leave();
}

static void job_pauses(job_record_t *job)
{
    const struct profiles *profiles = enter();
    books_leave(books, profiles, job->job_id, NULL);
    leave();
}

static void job_ends(job_record_t *job)
{
    struct lesson lesson;
    bool teaches = lesson_draw(books, enter(), job, &lesson);
    leave();
    if (teaches)
        store_learn(store, &lesson.key, &lesson.run);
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
    enum job_class class = class_of(enter(), key, declared);
    leave();
    return class;
}

PLUGIN_EXPORT const struct controller weft_controller = {
    .version = PACKAGE_VERSION,
    .start = start,
    .stop = stop,
    .configured = configured,
    .saves_state = saves_state,
    .test = test,
    .job_begins = job_begins,
    .job_runs = job_runs,
    .job_pauses = job_pauses,
    .job_resumes = job_resumes,
    .job_ends = job_ends,
    .get_policy = get_policy,
    .get_class = get_class,
};
