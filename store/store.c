#include "store/store.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <time.h>
#include <unistd.h>

#include "common/util/clock.h"
#include "common/util/thread.h"
#include "store/rebuild.h"

#define POLL_S 1.0
#define MAX_UNWRITTEN 100000
#define MAX_CATCH_UPS 8
#define COPY_INTERVAL_FACTOR 50 /* the pause after a copy, as a multiple of its duration */

struct queued_run {
    STAILQ_ENTRY(queued_run) link;
    struct profile_key key;
    struct run run;
    profile_id evicted;
};
STAILQ_HEAD(run_queue, queued_run);

struct store {
    /* Never held during I/O, because slurmctld takes it while it holds its own locks. */
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    struct profiles *profiles;
    struct run_queue incoming;  /* learned, but not yet taken by the thread */
    struct run_queue unlearned; /* arrived while `frozen` */
    long unwritten;             /* the number of runs in all queues */
    bool frozen; /* the thread reads `profiles` without the mutex, so they must not change */
    bool (*is_active)(void);
    bool loaded; /* the file has been read into `profiles` */
    bool closing;
    struct errmsg last_error; /* as last logged; only the thread changes it */

    /* Used only by the thread. */
    pthread_t thread;
    struct store_file *file;
    struct run_queue outgoing;
    bool rewrite; /* the file is gone, and must be rebuilt from memory */
    bool rebuilt; /* the file was rebuilt after damage, and no round has succeeded since */
    bool copy_due;
    double next_copy_s;
    void (*log)(const char *message);
    char path[];
};

/* Returns false on timeout. */
static bool await_change(struct store *store, double until_s)
{
    struct timespec until = {(time_t)until_s, (long)(fmod(until_s, 1) * 1e9)};
    return pthread_cond_timedwait(&store->changed, &store->mutex, &until) != ETIMEDOUT;
}

static long clear_queue(struct run_queue *queue)
{
    long count = 0;
    for (struct queued_run *queued; (queued = STAILQ_FIRST(queue)); count++) {
        STAILQ_REMOVE_HEAD(queue, link);
        free(queued);
    }
    return count;
}

/* The thread */

static void relearn(struct profiles *profiles, struct run_queue *queue)
{
    for (struct queued_run *queued = STAILQ_FIRST(queue); queued;
         queued = STAILQ_NEXT(queued, link))
        profiles_learn(profiles, &queued->key, &queued->run, &queued->evicted);
}

/* Installs the profiles just read, after adding the runs that are not yet in the file. */
static void install_profiles(struct store *store, struct profiles *profiles)
{
    relearn(profiles, &store->outgoing);
    pthread_mutex_lock(&store->mutex);
    for (int round = 0; round < MAX_CATCH_UPS && !STAILQ_EMPTY(&store->incoming); round++) {
        struct run_queue arrived = STAILQ_HEAD_INITIALIZER(arrived);
        STAILQ_CONCAT(&arrived, &store->incoming);
        pthread_mutex_unlock(&store->mutex);
        relearn(profiles, &arrived);
        STAILQ_CONCAT(&store->outgoing, &arrived);
        pthread_mutex_lock(&store->mutex);
    }
    relearn(profiles, &store->incoming);
    struct profiles *old = store->profiles;
    store->profiles = profiles;
    store->loaded = true;
    pthread_mutex_unlock(&store->mutex);
    profiles_destroy(old);
}

static int load(struct store *store, struct errmsg *err)
{
    struct profiles *profiles = profiles_create();
    if (!profiles)
        return error_set(err, "cannot read %s: out of memory", store->path);
    if (store_file_load(store->file, profiles, err) < 0) {
        profiles_destroy(profiles);
        return -1;
    }
    install_profiles(store, profiles);
    store->copy_due = true;
    return 0;
}

/* Renames the damaged file. The profiles are recovered from memory or, if they were never loaded,
 * from the backup copy. */
static int move_damaged_file(struct store *store, struct errmsg *err)
{
    const char *source = "memory";
    store_file_disconnect(store->file);
    if (!store->loaded) {
        bool complete;
        struct profiles *profiles = rebuild_salvage(store->path, STORE_COPY_SUFFIX, &complete);
        source = complete ? "its copy" : "what could be read";
        if (!complete) {
            profiles_destroy(profiles);
            profiles = rebuild_salvage(store->path, "", &complete);
        }
        if (!profiles)
            return -1;
        install_profiles(store, profiles);
    }
    char new_name[PATH_MAX];
    int number = 1;
    do
        snprintf(new_name, sizeof new_name, "%s.damaged-%d", store->path, number++);
    while (access(new_name, F_OK) == 0);
    if (rename(store->path, new_name) < 0)
        return error_set(err, "failed to rename the damaged %s: %s", store->path, strerror(errno));
    error_format(err, "%s; moved it to %s; rebuilding from %s", err->text, new_name, source);
    store->log(err->text);
    return 0;
}

/* Requires the mutex, and takes over `queued`, which has been counted as unwritten. */
static void learn_and_queue(struct store *store, struct queued_run *queued)
{
    if (profiles_learn(store->profiles, &queued->key, &queued->run, &queued->evicted) == 0 &&
        store->unwritten <= MAX_UNWRITTEN) {
        STAILQ_INSERT_TAIL(&store->incoming, queued, link);
        pthread_cond_broadcast(&store->changed);
    } else {
        store->unwritten--;
        free(queued);
    }
}

static void thaw(struct store *store)
{
    for (bool frozen = true; frozen;) {
        pthread_mutex_lock(&store->mutex);
        struct queued_run *queued = STAILQ_FIRST(&store->unlearned);
        frozen = store->frozen = queued != NULL;
        if (queued) {
            STAILQ_REMOVE_HEAD(&store->unlearned, link);
            learn_and_queue(store, queued);
        }
        pthread_mutex_unlock(&store->mutex);
    }
}

static int write_everything(struct store *store, struct errmsg *err)
{
    pthread_mutex_lock(&store->mutex);
    store->frozen = true;
    STAILQ_CONCAT(&store->outgoing, &store->incoming);
    pthread_mutex_unlock(&store->mutex);
    struct profiles *copy = rebuild_copy(store->profiles);
    thaw(store);
    int status = copy ? rebuild_write(store->file, copy, err)
                      : error_set(err, "cannot write %s: out of memory", store->path);
    profiles_destroy(copy);
    return status;
}

static int write_queued_runs(struct store *store, struct errmsg *err)
{
    const struct queued_run *queued;
    STAILQ_FOREACH(queued, &store->outgoing, link)
    {
        if ((queued->evicted && store_file_forget(store->file, queued->evicted, err) < 0) ||
            store_file_add_run(store->file, &queued->key, &queued->run, err) < 0)
            return -1;
    }
    return 0;
}

static int save(struct store *store, struct errmsg *err)
{
    if (!store->rewrite && STAILQ_EMPTY(&store->outgoing))
        return 0;
    if (store_file_begin(store->file, err) < 0)
        return -1;
    int status = store->rewrite ? write_everything(store, err) : write_queued_runs(store, err);
    if (store_file_end(store->file, status, err) < 0)
        return -1;
    store->rewrite = false;
    store->copy_due = true;
    long written = clear_queue(&store->outgoing);
    pthread_mutex_lock(&store->mutex);
    store->unwritten -= written;
    pthread_mutex_unlock(&store->mutex);
    return 0;
}

static int update_copy(struct store *store, bool closing, struct errmsg *err)
{
    double began_s = clock_monotonic_s();
    if (!store->copy_due || (began_s < store->next_copy_s && !closing))
        return 0;
    int status = store_file_copy(store->file, err);
    store->copy_due = status < 0;
    store->next_copy_s =
        clock_monotonic_s() + COPY_INTERVAL_FACTOR * (clock_monotonic_s() - began_s);
    return status;
}

static int synchronise(struct store *store, bool closing, struct errmsg *err)
{
    store->rewrite |= store->loaded && access(store->path, F_OK) < 0 && errno == ENOENT;
    if (store_file_connect(store->file, true, err) < 0)
        return -1;
    /* While a rewrite is due, the file has less than memory does and must not be loaded. */
    int changed = store->rewrite ? 0 : store_file_has_changed(store->file, err);
    if (changed < 0 || (changed && load(store, err) < 0) || save(store, err) < 0)
        return -1;
    return update_copy(store, closing, err);
}

/* Returns whether it succeeded. */
static bool sync_round(struct store *store, bool closing)
{
    struct errmsg err = {""};
    int status = synchronise(store, closing, &err);
    /* If a rebuilt file is damaged at once, the disk is faulty; more files would fill it. */
    if (status < 0 && store_file_is_damaged(store->file) && !store->rebuilt &&
        move_damaged_file(store, &err) == 0) {
        store->rebuilt = true;
        status = synchronise(store, closing, &err);
    }
    if (status == 0) {
        store->rebuilt = false;
        err.text[0] = '\0';
    } else {
        error_format(&err, "%s; continuing with the profiles in memory", err.text);
        if (strcmp(err.text, store->last_error.text) != 0)
            store->log(err.text);
    }
    pthread_mutex_lock(&store->mutex);
    store->last_error = err;
    pthread_mutex_unlock(&store->mutex);
    return status == 0;
}

static void *sync_thread(void *argument)
{
    struct store *store = argument;
    pthread_mutex_lock(&store->mutex);
    for (;;) {
        bool closing = store->closing;
        STAILQ_CONCAT(&store->outgoing, &store->incoming);
        bool stands_by = store->is_active && !store->is_active() && store->loaded &&
                         STAILQ_EMPTY(&store->outgoing) && !(closing && store->copy_due);
        pthread_mutex_unlock(&store->mutex);
        bool ok = stands_by || sync_round(store, closing);
        pthread_mutex_lock(&store->mutex);
        pthread_cond_broadcast(&store->changed);
        if (closing)
            break;
        double until_s = clock_monotonic_s() + POLL_S;
        while (!store->closing && (!ok || STAILQ_EMPTY(&store->incoming)) &&
               await_change(store, until_s))
            continue;
    }
    pthread_mutex_unlock(&store->mutex);
    return NULL;
}

/* The controller's side */

static void store_destroy(struct store *store)
{
    clear_queue(&store->incoming);
    clear_queue(&store->outgoing);
    store_file_destroy(store->file);
    profiles_destroy(store->profiles);
    pthread_cond_destroy(&store->changed);
    pthread_mutex_destroy(&store->mutex);
    free(store);
}

struct store *store_open(const char *path, void (*log)(const char *message), struct errmsg *err)
{
    size_t size = strlen(path) + 1;
    struct store *store = calloc(1, sizeof *store + size);
    if (!store) {
        error_format(err, "cannot open %s: out of memory", path);
        return NULL;
    }
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&store->changed, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&store->mutex, NULL);
    STAILQ_INIT(&store->incoming);
    STAILQ_INIT(&store->unlearned);
    STAILQ_INIT(&store->outgoing);
    memcpy(store->path, path, size);
    store->log = log;
    store->file = store_file_create(path);
    store->profiles = profiles_create();

    int code = store->file && store->profiles
                   ? thread_start(&store->thread, "weft-store", sync_thread, store)
                   : ENOMEM;
    if (code == 0)
        return store;
    error_format(err, "cannot open %s: %s", path, strerror(code));
    store_destroy(store);
    return NULL;
}

void store_follow_only_while(struct store *store, bool (*is_active)(void))
{
    pthread_mutex_lock(&store->mutex);
    store->is_active = is_active;
    pthread_mutex_unlock(&store->mutex);
}

void store_close(struct store *store)
{
    if (!store)
        return;
    pthread_mutex_lock(&store->mutex);
    store->closing = true;
    pthread_cond_broadcast(&store->changed);
    pthread_mutex_unlock(&store->mutex);
    pthread_join(store->thread, NULL);
    store_destroy(store);
}

bool store_wait(struct store *store, double timeout_s)
{
    double until_s = clock_monotonic_s() + timeout_s;
    pthread_mutex_lock(&store->mutex);
    while ((!store->loaded || store->unwritten > 0) && await_change(store, until_s))
        continue;
    bool synchronised = store->loaded && store->unwritten == 0;
    pthread_mutex_unlock(&store->mutex);
    return synchronised;
}

void store_get_health(struct store *store, long *unwritten_runs, struct errmsg *error)
{
    pthread_mutex_lock(&store->mutex);
    *unwritten_runs = store->unwritten;
    *error = store->last_error;
    pthread_mutex_unlock(&store->mutex);
}

const struct profiles *store_lock(struct store *store)
{
    pthread_mutex_lock(&store->mutex);
    return store->profiles;
}

void store_unlock(struct store *store)
{
    pthread_mutex_unlock(&store->mutex);
}

void store_learn(struct store *store, const struct profile_key *key, const struct run *run)
{
    struct queued_run *queued = malloc(sizeof *queued);
    if (!queued)
        return;
    *queued = (struct queued_run){.key = *key, .run = *run};
    pthread_mutex_lock(&store->mutex);
    store->unwritten++;
    if (store->frozen)
        STAILQ_INSERT_TAIL(&store->unlearned, queued, link);
    else
        learn_and_queue(store, queued);
    pthread_mutex_unlock(&store->mutex);
}
