#include "tests/unit/unit.h"

#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <sqlite3.h>
#include <stdatomic.h>

#include "store/store.h"
#include "store/store_file.h"

#define TIMEOUT_S 60
#define PAGE_BYTES 4096

#define await(condition)                                                                           \
    for (int waited_ms = 0; !(condition); waited_ms += 5, usleep(5000))                            \
    assert_true(waited_ms < TIMEOUT_S * 1000)

static char folder[64], path[128];
static pthread_mutex_t log_mutex = PTHREAD_MUTEX_INITIALIZER;
static char logged[16384]; /* every message, so that a test cannot miss one */

static void log_message(const char *message)
{
    pthread_mutex_lock(&log_mutex);
    snprintf(logged + strlen(logged), sizeof logged - strlen(logged), "%s\n", message);
    pthread_mutex_unlock(&log_mutex);
}

static bool has_logged(const char *part)
{
    pthread_mutex_lock(&log_mutex);
    bool found = strstr(logged, part);
    pthread_mutex_unlock(&log_mutex);
    return found;
}

static int begin(void **state)
{
    (void)state;
    logged[0] = '\0';
    snprintf(folder, sizeof folder, "/tmp/weft-store-XXXXXX");
    if (!mkdtemp(folder))
        return -1;
    snprintf(path, sizeof path, "%s/" STORE_FILE_NAME, folder);
    return 0;
}

static int remove_entry(const char *name, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(name);
}

static int end(void **state)
{
    (void)state;
    return nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

/* Each size is a profile of its own, with one run. A user may have only so many. */
static void learn(struct store *store, uint32_t size)
{
    struct profile_key key = profile_key_make(1000 + size / 1000, "it's; DROP TABLE runs", size);
    struct run run = run_of_speedup(size, 0, 1.5);
    store_learn(store, &key, &run);
}

static int count_in_memory(struct store *store)
{
    const struct profiles *profiles = store_lock(store);
    int runs = 0;
    for (int i = 0; i < profiles_count(profiles); i++)
        runs += profiles_at(profiles, i)->run_count;
    store_unlock(store);
    return runs;
}

static struct store *open_store(void)
{
    struct store *store = store_open(path, log_message, NULL);
    assert_non_null(store);
    assert_true(store_wait(store, TIMEOUT_S));
    return store;
}

static int count_after_restart(void)
{
    struct store *store = open_store();
    int count = count_in_memory(store);
    store_close(store);
    return count;
}

static void fill(uint32_t count)
{
    struct store *store = open_store();
    for (uint32_t size = 1; size <= count; size++)
        learn(store, size);
    store_close(store);
}

static sqlite3 *connect_and(const char *sql)
{
    sqlite3 *db;
    assert_int_equal(sqlite3_open(path, &db), SQLITE_OK);
    sqlite3_busy_timeout(db, TIMEOUT_S * 1000);
    assert_int_equal(sqlite3_exec(db, sql, NULL, NULL, NULL), SQLITE_OK);
    return db;
}

static void overwrite_page(int page)
{
    char rubbish[PAGE_BYTES];
    memset(rubbish, 0x5A, sizeof rubbish);
    int fd = open(path, O_WRONLY);
    assert_true(fd >= 0);
    assert_int_equal(pwrite(fd, rubbish, sizeof rubbish, (off_t)page * PAGE_BYTES), PAGE_BYTES);
    close(fd);
}

static size_t count_kept_files(void)
{
    char pattern[160];
    glob_t kept;
    snprintf(pattern, sizeof pattern, "%s.damaged-*", path);
    assert_int_equal(glob(pattern, 0, NULL, &kept), 0);
    size_t count = kept.gl_pathc;
    globfree(&kept);
    return count;
}

static void a_restart_finds_the_same_profiles(void **state)
{
    (void)state;
    struct profile_key key = profile_key_make(1000, "app", 8);
    struct application app = {.id = profile_key_id(&key)}, partner = {.id = UINT64_MAX};
    struct store *store = open_store();
    for (int i = 0; i < PROFILE_MAX_RUNS + 10; i++) {
        struct run run = run_of_speedup(i, i % 2 ? partner.id : 0, i % 2 ? 0.9 : 1.4);
        store_learn(store, &key, &run);
    }
    double before = profiles_predict(store_lock(store), &app, &partner).speedup;
    store_unlock(store);
    store_close(store);

    store = open_store();
    assert_int_equal(count_in_memory(store), PROFILE_MAX_RUNS);
    double after = profiles_predict(store_lock(store), &app, &partner).speedup;
    store_unlock(store);
    store_close(store);
    assert_float_equal(before, 0.9, 0.01);
    assert_float_equal(after, before, 0.005);
    assert_string_equal(logged, "");
}

static void learning_goes_on_while_the_file_is_locked(void **state)
{
    (void)state;
    struct store *store = open_store();
    sqlite3 *db = connect_and("BEGIN EXCLUSIVE");
    learn(store, 1);
    assert_int_equal(count_in_memory(store), 1);
    assert_false(store_wait(store, 0.05));
    sqlite3_close(db);
    assert_true(store_wait(store, TIMEOUT_S));
    store_close(store);
    assert_int_equal(count_after_restart(), 1);
}

static void a_change_from_outside_is_taken_up_and_loses_no_run(void **state)
{
    (void)state;
    fill(3);
    struct store *store = open_store();
    sqlite3 *db = connect_and("BEGIN EXCLUSIVE; DELETE FROM runs");
    learn(store, 4);
    assert_int_equal(sqlite3_exec(db, "COMMIT", NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(db);
    await(count_in_memory(store) == 1);
    store_close(store);
    assert_int_equal(count_after_restart(), 1);
}

/* Writes a byte for each run that is known to be committed. */
static void learn_until_killed(int out)
{
    struct store *store = store_open(path, log_message, NULL);
    for (uint32_t size = 1; store && size < 500; size++) {
        learn(store, size);
        if (!store_wait(store, TIMEOUT_S) || write(out, "", 1) != 1)
            break;
    }
    _exit(0);
}

static void a_crash_loses_nothing_that_was_committed(void **state)
{
    (void)state;
    int committed = 0;
    for (int round = 1; round <= 4; round++) {
        int ends[2];
        char byte;
        assert_int_equal(pipe(ends), 0);
        pid_t child = fork();
        if (child == 0)
            learn_until_killed(ends[1]);
        assert_true(child > 1);
        close(ends[1]);
        for (int i = 0; i < round; i++, committed++)
            assert_int_equal(read(ends[0], &byte, 1), 1);
        usleep(300 * (unsigned)round);
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
        while (read(ends[0], &byte, 1) == 1)
            committed++;
        close(ends[0]);
        assert_in_range(count_after_restart(), committed, committed + round);
    }
    assert_string_equal(logged, "");
}

static void runs_wait_in_memory_while_the_disk_is_full(void **state)
{
    (void)state;
    fill(2);
    struct store *store = open_store();
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){PAGE_BYTES, usual.rlim_max}), 0);
    learn(store, 3);
    await(has_logged("continuing with the profiles in memory"));
    assert_false(store_wait(store, 0.05));
    assert_int_equal(count_in_memory(store), 3);

    assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_true(store_wait(store, TIMEOUT_S));
    store_close(store);
    assert_int_equal(count_after_restart(), 3);
}

static void a_file_found_damaged_is_kept_and_rebuilt_from_its_copy(void **state)
{
    (void)state;
    fill(100);
    for (int page = -1; page < 5; page++) {
        logged[0] = '\0';
        if (page < 0)
            assert_int_equal(truncate(path, 0), 0);
        else
            overwrite_page(page);
        assert_int_equal(count_after_restart(), 100);
        assert_true(has_logged("from its copy"));
    }
    assert_int_equal(count_kept_files(), 6);
}

static void a_file_that_is_lost_while_in_use_is_rebuilt_from_memory(void **state)
{
    (void)state;
    fill(5);
    struct store *store = open_store();
    assert_int_equal(unlink(path), 0);
    learn(store, 6);
    assert_true(store_wait(store, TIMEOUT_S));
    overwrite_page(0);
    learn(store, 7);
    await(has_logged("from memory"));
    store_close(store);
    assert_int_equal(count_after_restart(), 7);
}

static void runs_that_arrive_while_the_file_is_rebuilt_are_kept_once(void **state)
{
    (void)state;
    uint32_t size = 3000;
    fill(size);
    struct store *store = open_store();
    for (int round = 0; round < 3; round++) {
        assert_int_equal(unlink(path), 0);
        for (int i = 0; i < 2000; i++) {
            learn(store, ++size);
            usleep(10);
        }
        assert_true(store_wait(store, TIMEOUT_S));
    }
    assert_int_equal(count_in_memory(store), size);
    store_close(store);
    assert_int_equal(count_after_restart(), size);
}

static atomic_bool in_control;
static atomic_int times_asked;

static bool is_in_control(void)
{
    times_asked++;
    return in_control;
}

static void a_store_that_stands_by_leaves_the_files_alone(void **state)
{
    (void)state;
    fill(5);
    struct store *backup = open_store();
    store_follow_only_while(backup, is_in_control);
    await(times_asked > 0);
    fill(3);
    char copy[160];
    snprintf(copy, sizeof copy, "%s" STORE_COPY_SUFFIX, path);
    assert_int_equal(unlink(copy), 0);
    int asked = times_asked;
    await(times_asked > asked + 1);
    assert_int_equal(count_in_memory(backup), 5);
    assert_int_equal(access(copy, F_OK), -1);

    in_control = true;
    await(count_in_memory(backup) == 8);
    store_close(backup);
}

/* Run on each new connection, this stands in for a disk that spoils every file. */
static int spoil(sqlite3 *db, char **message, const sqlite3_api_routines *api)
{
    (void)message, (void)api;
    sqlite3_exec(db, "DROP TABLE IF EXISTS runs", NULL, NULL, NULL);
    return SQLITE_OK;
}

static void files_that_are_damaged_at_once_do_not_pile_up(void **state)
{
    (void)state;
    fill(2);
    sqlite3_auto_extension((void (*)(void))spoil);
    struct store *store = store_open(path, log_message, NULL);
    learn(store, 3);
    await(has_logged("continuing with the profiles in memory"));
    store_close(store);
    sqlite3_reset_auto_extension();
    assert_int_equal(count_kept_files(), 1);
}

static void a_newer_file_is_left_as_it_is(void **state)
{
    (void)state;
    fill(2);
    sqlite3_close(connect_and("PRAGMA user_version = 3"));
    struct store *store = store_open(path, log_message, NULL);
    learn(store, 3);
    await(has_logged("version 3"));
    assert_int_equal(count_in_memory(store), 1);
    store_close(store);
    sqlite3_close(connect_and("PRAGMA user_version = 2"));
    assert_int_equal(count_after_restart(), 2);
}

#define store_test(test) cmocka_unit_test_setup_teardown(test, begin, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        store_test(a_restart_finds_the_same_profiles),
        store_test(learning_goes_on_while_the_file_is_locked),
        store_test(a_change_from_outside_is_taken_up_and_loses_no_run),
        store_test(a_crash_loses_nothing_that_was_committed),
        store_test(runs_wait_in_memory_while_the_disk_is_full),
        store_test(a_file_found_damaged_is_kept_and_rebuilt_from_its_copy),
        store_test(a_file_that_is_lost_while_in_use_is_rebuilt_from_memory),
        store_test(runs_that_arrive_while_the_file_is_rebuilt_are_kept_once),
        store_test(a_store_that_stands_by_leaves_the_files_alone),
        store_test(files_that_are_damaged_at_once_do_not_pile_up),
        store_test(a_newer_file_is_left_as_it_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
