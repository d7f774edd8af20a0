#include "store/store_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <sqlite3.h>

#include "common/util/array.h"

#define APPLICATION_ID 1466263156 /* "Weft" */
#define SCHEMA_VERSION 2
#define BUSY_TIMEOUT_MS 5000

#define QUOTE(text) #text
#define TEXT_OF(macro) QUOTE(macro)

/* Classes, layouts and bases are stored as their enums' numbers. The journal stays a rollback
 * journal, since StateSaveLocation is often on NFS, where a write-ahead log does not work. */
// clang-format off
static const char schema[] =
    "PRAGMA application_id = " TEXT_OF(APPLICATION_ID) ";"
    "PRAGMA user_version = " TEXT_OF(SCHEMA_VERSION) ";"
    "CREATE TABLE IF NOT EXISTS profiles ("
    " id INTEGER PRIMARY KEY, uid INTEGER NOT NULL, name TEXT NOT NULL, size INTEGER NOT NULL,"
    " pinned INTEGER, class INTEGER, gain REAL, sensitivity REAL, pressure REAL);"
    "CREATE TABLE IF NOT EXISTS runs ("
    " profile INTEGER NOT NULL, ended INTEGER, layout INTEGER, basis INTEGER, pace REAL,"
    " input REAL, lost_share REAL, transfer_share REAL, traffic_gb_s REAL, misses_per_ki REAL,"
    " partner1 INTEGER, share1 REAL, partner2 INTEGER, share2 REAL,"
    " partner3 INTEGER, share3 REAL, partner4 INTEGER, share4 REAL);"
    "CREATE INDEX IF NOT EXISTS runs_by_profile ON runs (profile);";

/* Version 1 has the same tables, but its ids had only 31 bits for the name and the size. It is read
 * as it is, and converted by the first change. A partner that has no profile keeps its old id. */
#define NEW_ID(column) \
    "coalesce((SELECT key_id(uid, name, size) FROM profiles WHERE id = " column "), " column ")"
static const char runs_of_version_1[] =
    "SELECT profile, ended, layout, basis, pace, input, lost_share, transfer_share, traffic_gb_s,"
    " misses_per_ki, " NEW_ID("partner1") ", share1, " NEW_ID("partner2") ", share2, "
    NEW_ID("partner3") ", share3, " NEW_ID("partner4") ", share4"
    " FROM runs WHERE profile = ? ORDER BY rowid";
static const char convert_version_1[] =
    "UPDATE runs SET profile = " NEW_ID("profile") ","
    " partner1 = " NEW_ID("partner1") ", partner2 = " NEW_ID("partner2") ","
    " partner3 = " NEW_ID("partner3") ", partner4 = " NEW_ID("partner4") ";"
    "UPDATE OR REPLACE profiles SET id = key_id(uid, name, size);"
    "PRAGMA user_version = 2;";
// clang-format on

struct store_file {
    sqlite3 *db;
    bool damaged;
    long schema_version; /* as check_format() last found it */
    long loaded_version; /* SQLite's data_version at the last load, or -1 */
    char path[];
};

struct store_file *store_file_create(const char *path)
{
    size_t size = strlen(path) + 1;
    struct store_file *file = calloc(1, sizeof *file + size);
    if (file)
        memcpy(file->path, path, size);
    return file;
}

void store_file_disconnect(struct store_file *file)
{
    sqlite3_close(file->db);
    file->db = NULL;
}

void store_file_destroy(struct store_file *file)
{
    if (file)
        store_file_disconnect(file);
    free(file);
}

bool store_file_is_damaged(const struct store_file *file)
{
    return file->damaged;
}

static int fail(struct store_file *file, const char *action, struct errmsg *err)
{
    /* The statements are fixed, so a plain error means that a table or column is gone. */
    int code = sqlite3_errcode(file->db);
    file->damaged = code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR;
    int cause = code == SQLITE_CANTOPEN ? sqlite3_system_errno(file->db) : 0;
    return error_set(err, "cannot %s %s: %s", action, file->path,
                     cause ? strerror(cause) : sqlite3_errmsg(file->db));
}

static int fail_as_damaged(struct store_file *file, const char *cause, struct errmsg *err)
{
    file->damaged = true;
    return error_set(err, "cannot read %s: %s", file->path, cause);
}

static int execute(struct store_file *file, const char *sql, struct errmsg *err)
{
    return sqlite3_exec(file->db, sql, NULL, NULL, NULL) == SQLITE_OK ? 0
                                                                      : fail(file, "write", err);
}

/* Returns NULL on failure, which the callers detect when they step the statement. */
static sqlite3_stmt *prepare(struct store_file *file, const char *sql)
{
    sqlite3_stmt *query = NULL;
    sqlite3_prepare_v2(file->db, sql, -1, &query, NULL);
    return query;
}

static int query_number(struct store_file *file, const char *sql, long *number, struct errmsg *err)
{
    sqlite3_stmt *query = prepare(file, sql);
    int status = query && sqlite3_step(query) == SQLITE_ROW ? 0 : fail(file, "read", err);
    *number = status == 0 ? (long)sqlite3_column_int64(query, 0) : 0;
    sqlite3_finalize(query);
    return status;
}

static int check_integrity(struct store_file *file, struct errmsg *err)
{
    long intact;
    if (query_number(file, "SELECT quick_check = 'ok' FROM pragma_quick_check", &intact, err) < 0)
        return -1;
    return intact ? 0 : fail_as_damaged(file, "it fails SQLite's check", err);
}

/* Opening */

static int check_format(struct store_file *file, struct errmsg *err)
{
    long id, version;
    if (query_number(file, "PRAGMA application_id", &id, err) < 0 ||
        query_number(file, "PRAGMA user_version", &version, err) < 0)
        return -1;
    if (id != APPLICATION_ID)
        return fail_as_damaged(file, "it is not a profile store", err);
    if (version < 1 || version > SCHEMA_VERSION)
        return error_set(err, "cannot read %s: it is of version %ld, and this Weft knows 1 to %d",
                         file->path, version, SCHEMA_VERSION);
    file->schema_version = version;
    return 0;
}

/* The SQL function key_id(uid, name, size). */
static void compute_key_id(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    const char *name = (const char *)sqlite3_value_text(values[1]);
    struct profile_key key =
        profile_key_make((uint32_t)sqlite3_value_int64(values[0]), name ? name : "",
                         (uint32_t)sqlite3_value_int64(values[2]));
    sqlite3_result_int64(context, (sqlite3_int64)profile_key_id(&key));
}

/* Creates a temporary file. If root creates it, it must stay writable for SlurmUser, who owns the
 * directory. */
static int create_beside(const struct store_file *file, char name[PATH_MAX], struct errmsg *err)
{
    struct stat folder;
    snprintf(name, PATH_MAX, "%s", file->path);
    bool change_owner = geteuid() == 0 && stat(dirname(name), &folder) == 0;
    snprintf(name, PATH_MAX, "%s.XXXXXX", file->path);
    int fd = mkostemp(name, O_CLOEXEC);
    int status = fd < 0 || (change_owner && fchown(fd, folder.st_uid, folder.st_gid) < 0) ? -1 : 0;
    if (status < 0)
        error_format(err, "cannot create a file beside %s: %s", file->path, strerror(errno));
    if (fd >= 0)
        close(fd);
    if (fd >= 0 && status < 0)
        unlink(name);
    return status;
}

/* The file appears atomically with its tables, so an empty file is a damaged one. */
static int create_file(struct store_file *file, struct errmsg *err)
{
    char name[PATH_MAX];
    if (create_beside(file, name, err) < 0)
        return -1;
    int status = sqlite3_open_v2(name, &file->db, SQLITE_OPEN_READWRITE, NULL) == SQLITE_OK
                     ? execute(file, schema, err)
                     : fail(file, "create", err);
    store_file_disconnect(file);
    if (status == 0 && link(name, file->path) < 0 && errno != EEXIST &&
        rename(name, file->path) < 0)
        status = error_set(err, "cannot create %s: %s", file->path, strerror(errno));
    unlink(name);
    return status;
}

int store_file_connect(struct store_file *file, bool writing, struct errmsg *err)
{
    int moved = 0;
    file->damaged = false;
    if (file->db)
        sqlite3_file_control(file->db, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    if (file->db && !moved)
        return 0;
    store_file_disconnect(file);
    file->loaded_version = -1;
    if (writing && access(file->path, F_OK) < 0 && errno == ENOENT && create_file(file, err) < 0)
        return -1;

    /* Even a reader opens for writing, because it may have to roll back after a crash. SQLite falls
     * back to read-only if it must. */
    int status = 0;
    if (sqlite3_open_v2(file->path, &file->db, SQLITE_OPEN_READWRITE, NULL) != SQLITE_OK) {
        status = fail(file, "open", err);
    } else {
        sqlite3_busy_timeout(file->db, BUSY_TIMEOUT_MS);
        sqlite3_create_function(file->db, "key_id", 3, SQLITE_UTF8, NULL, compute_key_id, NULL,
                                NULL);
        status = check_format(file, err);
    }
    if (status < 0)
        store_file_disconnect(file);
    return status;
}

int store_file_has_changed(struct store_file *file, struct errmsg *err)
{
    long version;
    if (query_number(file, "PRAGMA data_version", &version, err) < 0)
        return -1;
    return version != file->loaded_version;
}

/* Reading */

/* NAN for NULL, and for what is out of range. */
static double number_at(sqlite3_stmt *row, int column, double min, double max)
{
    if (sqlite3_column_type(row, column) == SQLITE_NULL)
        return NAN;
    double value = sqlite3_column_double(row, column);
    return value >= min && value <= max ? value : NAN;
}

/* 0 for NULL, and for a value that is out of range. */
static double count_at(sqlite3_stmt *row, int column, double max)
{
    return fmax(0, number_at(row, column, 0, max));
}

static struct run run_of_row(sqlite3_stmt *row)
{
    struct run run = {
        .ended = sqlite3_column_int64(row, 1),
        .layout = (enum run_layout)count_at(row, 2, RUN_OTHER),
        .basis = (enum run_basis)count_at(row, 3, BASIS_COUNT - 1),
        .rate = count_at(row, 4, 1e100),
        .input = count_at(row, 5, 1e100),
        .lost_share = number_at(row, 6, -1, 1),
        .transfer_share = number_at(row, 7, 0, 2),
        .traffic_gb_s = number_at(row, 8, 0, 1e100),
        .misses_per_ki = number_at(row, 9, 0, 1e100),
    };
    for (int i = 0; i < RUN_MAX_PARTNERS; i++) {
        run.exposure.with[i].partner = (profile_id)sqlite3_column_int64(row, 10 + 2 * i);
        run.exposure.with[i].share = count_at(row, 11 + 2 * i, 1);
    }
    return run;
}

static int load_profile(struct store_file *file, sqlite3_stmt *row, sqlite3_stmt *runs,
                        struct profiles *profiles, struct errmsg *err)
{
    const char *name = (const char *)sqlite3_column_text(row, 2);
    struct profile_key key =
        profile_key_make((uint32_t)sqlite3_column_int64(row, 1), name ? name : "",
                         (uint32_t)sqlite3_column_int64(row, 3));
    struct override override = {
        .pinned = sqlite3_column_int(row, 4) != 0,
        .class = (enum job_class)count_at(row, 5, CLASS_NETWORK),
        .gain = number_at(row, 6, SPEEDUP_MIN, SPEEDUP_MAX),
        .sensitivity = number_at(row, 7, 0, TRAIT_MAX),
        .pressure = number_at(row, 8, 0, TRAIT_MAX),
    };
    if (profiles_set_override(profiles, &key, &override) < 0)
        return 0; /* past the limit of profiles */

    int code;
    sqlite3_reset(runs);
    sqlite3_bind_int64(runs, 1, sqlite3_column_int64(row, 0));
    while ((code = sqlite3_step(runs)) == SQLITE_ROW) {
        struct run run = run_of_row(runs);
        if (profiles_add_run(profiles, &key, &run) < 0)
            return error_set(err, "cannot read %s: out of memory", file->path);
    }
    return code == SQLITE_DONE ? 0 : fail(file, "read", err);
}

/* Continues after a profile whose runs are damaged. */
static int load_profiles(struct store_file *file, struct profiles *profiles, struct errmsg *err)
{
    const char *select_runs = file->schema_version == 1
                                  ? runs_of_version_1
                                  : "SELECT * FROM runs WHERE profile = ? ORDER BY rowid";
    /* The fit depends slightly on this order, which must not change with the ids. */
    sqlite3_stmt *rows =
        prepare(file, "SELECT * FROM profiles ORDER BY pinned DESC, name, uid, size");
    sqlite3_stmt *runs = rows ? prepare(file, select_runs) : NULL;
    int code = SQLITE_ERROR, status = 0;
    while (runs && (code = sqlite3_step(rows)) == SQLITE_ROW)
        status |= load_profile(file, rows, runs, profiles, err);
    if (code != SQLITE_DONE)
        status = fail(file, "read", err);
    sqlite3_finalize(rows);
    sqlite3_finalize(runs);
    return status;
}

int store_file_load(struct store_file *file, struct profiles *profiles, struct errmsg *err)
{
    long version = -1;
    int status = execute(file, "SAVEPOINT load", err);
    if (status < 0)
        return -1;
    if (check_format(file, err) < 0 ||
        query_number(file, "PRAGMA data_version", &version, err) < 0 ||
        load_profiles(file, profiles, err) < 0 || check_integrity(file, err) < 0)
        status = -1;
    sqlite3_exec(file->db, "RELEASE load", NULL, NULL, NULL);
    file->loaded_version = status == 0 ? version : -1;
    profiles_refit(profiles);
    return status;
}

/* Writing */

int store_file_begin(struct store_file *file, struct errmsg *err)
{
    if (execute(file, "BEGIN IMMEDIATE", err) < 0)
        return -1;
    if (check_format(file, err) < 0 ||
        (file->schema_version == 1 && execute(file, convert_version_1, err) < 0))
        return store_file_end(file, -1, err);
    return 0;
}

int store_file_end(struct store_file *file, int status, struct errmsg *err)
{
    if (status == 0 && execute(file, "COMMIT", err) == 0)
        return 0;
    sqlite3_exec(file->db, "ROLLBACK", NULL, NULL, NULL);
    return -1;
}

/* The first parameter of every change is the profile's id. */
static sqlite3_stmt *prepare_change(struct store_file *file, const char *sql, profile_id id)
{
    sqlite3_stmt *change = prepare(file, sql);
    sqlite3_bind_int64(change, 1, (sqlite3_int64)id);
    return change;
}

static int apply(struct store_file *file, sqlite3_stmt *change, struct errmsg *err)
{
    int status = change && sqlite3_step(change) == SQLITE_DONE ? 0 : fail(file, "write", err);
    sqlite3_finalize(change);
    return status;
}

static sqlite3_stmt *prepare_keyed(struct store_file *file, const char *sql,
                                   const struct profile_key *key)
{
    sqlite3_stmt *change = prepare_change(file, sql, profile_key_id(key));
    sqlite3_bind_int64(change, 2, key->uid);
    sqlite3_bind_text(change, 3, key->name, -1, SQLITE_STATIC);
    sqlite3_bind_int64(change, 4, key->size);
    return change;
}

/* SQLite stores NAN as NULL. */
static void bind_numbers(sqlite3_stmt *change, int first, const double *numbers, int count)
{
    for (int i = 0; i < count; i++)
        sqlite3_bind_double(change, first + i, numbers[i]);
}

int store_file_add_run(struct store_file *file, const struct profile_key *key,
                       const struct run *run, struct errmsg *err)
{
    static const char name[] =
        "INSERT OR IGNORE INTO profiles (id, uid, name, size) VALUES (?, ?, ?, ?)";
    static const char add[] = "INSERT INTO runs VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)";
    static const char trim[] =
        "DELETE FROM runs WHERE rowid IN (SELECT rowid FROM runs WHERE profile = ? "
        "ORDER BY rowid DESC LIMIT -1 OFFSET " TEXT_OF(PROFILE_MAX_RUNS) ")";
    profile_id id = profile_key_id(key);
    if (apply(file, prepare_keyed(file, name, key), err) < 0)
        return -1;

    sqlite3_stmt *change = prepare_change(file, add, id);
    const double numbers[] = {(double)run->ended,  run->layout,       run->basis,
                              run->rate,           run->input,        run->lost_share,
                              run->transfer_share, run->traffic_gb_s, run->misses_per_ki};
    bind_numbers(change, 2, numbers, ARRAY_LENGTH(numbers));
    for (int i = 0; i < RUN_MAX_PARTNERS && run->exposure.with[i].partner; i++) {
        sqlite3_bind_int64(change, 11 + 2 * i, (sqlite3_int64)run->exposure.with[i].partner);
        sqlite3_bind_double(change, 12 + 2 * i, run->exposure.with[i].share);
    }
    return apply(file, change, err) < 0 ? -1 : apply(file, prepare_change(file, trim, id), err);
}

int store_file_set_override(struct store_file *file, const struct profile_key *key,
                            const struct override *override, struct errmsg *err)
{
    sqlite3_stmt *change =
        prepare_keyed(file, "REPLACE INTO profiles VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", key);
    const double numbers[] = {override->pinned, override->class, override->gain,
                              override->sensitivity, override->pressure};
    bind_numbers(change, 5, numbers, ARRAY_LENGTH(numbers));
    return apply(file, change, err);
}

int store_file_forget(struct store_file *file, profile_id id, struct errmsg *err)
{
    if (apply(file, prepare_change(file, "DELETE FROM runs WHERE profile = ?", id), err) < 0)
        return -1;
    return apply(file, prepare_change(file, "DELETE FROM profiles WHERE id = ?", id), err);
}

static int write_copy(struct store_file *file, const char *name, struct errmsg *err)
{
    sqlite3 *copy = NULL;
    sqlite3_open_v2(name, &copy, SQLITE_OPEN_READWRITE, NULL);
    sqlite3_backup *backup = copy ? sqlite3_backup_init(copy, "main", file->db, "main") : NULL;
    int code = backup ? sqlite3_backup_step(backup, -1) : SQLITE_CANTOPEN;
    sqlite3_backup_finish(backup);
    sqlite3_close(copy);
    if (code != SQLITE_DONE)
        return error_set(err, "cannot copy %s: %s", file->path, sqlite3_errstr(code));

    /* Check the copy, so that undetected damage does not replace a good one. */
    struct store_file *written = store_file_create(name);
    if (!written)
        return error_set(err, "cannot copy %s: out of memory", file->path);
    bool intact =
        store_file_connect(written, false, NULL) == 0 && check_integrity(written, NULL) == 0;
    file->damaged = written->damaged;
    store_file_destroy(written);
    return intact ? 0 : error_set(err, "the copy of %s fails SQLite's check", file->path);
}

int store_file_copy(struct store_file *file, struct errmsg *err)
{
    char name[PATH_MAX], final[PATH_MAX];
    snprintf(final, sizeof final, "%s" STORE_COPY_SUFFIX, file->path);
    if (create_beside(file, name, err) < 0)
        return -1;
    int status = write_copy(file, name, err);
    if (status == 0 && rename(name, final) < 0)
        status = error_set(err, "cannot replace %s: %s", final, strerror(errno));
    if (status < 0)
        unlink(name);
    return status;
}
