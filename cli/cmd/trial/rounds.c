/* The order of a trial's runs. The layouts alternate, so that a drift in speed affects them
 * equally. */
#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cmd/trial/mpi_type.h"
#include "cli/cmd/trial/runs.h"
#include "cli/lib/output.h"
#include "cli/lib/page/page.h"
#include "cli/lib/report/report.h"
#include "common/util/array.h"
#include "model/profile/classes.h"

/* A reference partner is timed this often during one run of the job, within the bounds. */
static const double iterations_in_a_run = 50, shortest_iteration_s = 0.02, longest_iteration_s = 10;

struct trial_path trial_path(const struct trial *trial, const char *name)
{
    struct trial_path path;
    snprintf(path.text, sizeof path.text, "%s/%s", trial->directory, name);
    return path;
}

int trial_make_directory(const struct trial *trial, struct errmsg *err)
{
    if ((mkdir(trial->directory, 0777) == 0 || errno == EEXIST) &&
        mkdir(trial_path(trial, "logs").text, 0777) == 0)
        return 0;
    if (errno == EEXIST)
        return error_set(err, "%s contains an earlier trial; give another --dir", trial->directory);
    return error_set(err, "cannot write in %s: %s", trial->directory, strerror(errno));
}

/* A run that is not part of the results. Returns its seconds, or -1. */
static double run_once(struct trial *trial, const struct program *program, enum step_kind kind,
                       struct errmsg *err)
{
    struct series series = {0};
    double seconds =
        run_alone(trial, program, kind, &series, err) == 0 ? series.seconds.items[0] : -1;
    free(series.seconds.items);
    return seconds;
}

/* A node without the plugin would silently run every layout unbound. */
static int check_lanes(struct trial *trial, struct errmsg *err)
{
    const struct program check = {.name = "printenv",
                                  .mpi = "none",
                                  .command = (const char *[]){"printenv", "WEFT_BINDING", NULL}};
    if ((trial->launch_s = run_once(trial, &check, STEP_EACH_NODE, err)) < 0)
        return error_wrap(err, "not every node binds tasks to a lane (see 'weft doctor')");
    return 0;
}

static enum job_class class_from_report(const char *path)
{
    struct report *report = report_load(path, NULL);
    if (!report)
        return CLASS_UNKNOWN;
    struct summary summary = summary_unmeasured();
    summary.ranks = (double)report->totals.ranks;
    summary.wall_s = report->totals.wall_s / summary.ranks;
    summary.mpi_s = report->totals.mpi_s / summary.ranks;
    summary.slack_s = report->totals.slack_s / summary.ranks;
    report_destroy(report);
    struct run run = run_describe(RUN_COMPACT, 0, summary.wall_s, &summary);
    double confidence;
    return class_from_summaries(&run, 1, 1, &confidence);
}

static bool ran_as_copies(const struct trial *trial, const char *report_path)
{
    struct report *report = report_load(report_path, NULL);
    bool is_alone = report && json_object_get_int(json_object_object_get(report->job, "size")) == 1;
    report_destroy(report);
    return is_alone && trial->alloc.tasks > 1;
}

/* Runs a command with --slack, and settles its MPI type. The libraries of a script's programs are
 * unknown, so the first choice can be wrong. Returns the run's seconds, or -1. */
static double run_measured(struct trial *trial, struct program *program,
                           const struct mpi_types *types, const char *report_name,
                           struct errmsg *err)
{
    char report[PATH_MAX + 32];
    if (!realpath(trial->directory, report))
        return error_set(err, "cannot write in %s: %s", trial->directory, strerror(errno));
    snprintf(strchr(report, '\0'), sizeof report - PATH_MAX, "/%s", report_name);
    const char *chosen = trial->alloc.mpi;
    program->mpi = chosen ? chosen : mpi_type_choose(types, program->command);
    const char *other = chosen ? NULL : mpi_type_other(types, program->mpi);
    for (;; other = NULL) {
        setenv("WEFT_REPORT", report, 1);
        double seconds = run_once(trial, program, STEP_MEASURED, err);
        unsetenv("WEFT_REPORT");
        if (seconds < 0 || (chosen && strcmp(chosen, "none") == 0) || !ran_as_copies(trial, report))
            return seconds;
        if (!other)
            return error_set(err,
                             "%s ran as %ld independent copies, each rank 0 of 1; give the --mpi "
                             "type that its MPI uses, or --mpi=none if that is intended",
                             program->name, trial->alloc.tasks);
        output_note("%s ran as independent copies; trying --mpi=%s", program->name, other);
        program->mpi = other;
        unlink(report);
    }
}

static int prepare_partners(struct trial *trial, const struct mpi_types *types, struct errmsg *err)
{
    struct program *first = trial->partners;
    if (first->command)
        return run_measured(trial, first, types, "logs/partner.json", err) < 0 ? -1 : 0;
    /* weft-varbench may have another MPI than the job. */
    char varbench[PATH_MAX + 16];
    snprintf(varbench, sizeof varbench, "%s-varbench", trial->alloc.weft);
    const char *type = mpi_type_choose(types, (const char *[]){varbench, NULL});
    for (size_t i = 0; i < trial->partner_count; i++)
        trial->partners[i].mpi = type;
    return 0;
}

/* The warm-up run fills the file caches, finds a wrong command early, and measures how much the job
 * uses MPI. */
static int warm_up(struct trial *trial, struct errmsg *err)
{
    struct mpi_types types = mpi_types_find();
    double seconds = run_measured(trial, &trial->job, &types, "report.json", err);
    if (seconds < 0)
        return -1;
    trial->hint = class_from_report(trial_path(trial, "report.json").text);
    trial->iteration_s =
        fmin(fmax(seconds / iterations_in_a_run, shortest_iteration_s), longest_iteration_s);
    long left = trial->runs * (2 + trial->tries_halved + (long)trial->partner_count);
    output_note("a run takes %s, and at least %ld more follow", page_seconds(seconds).text, left);
    return prepare_partners(trial, &types, err);
}

/* Many programs run only with certain numbers of ranks, so a failure here does not end the trial.
 */
static int run_halved(struct trial *trial, struct errmsg *err)
{
    if (!trial->tries_halved || trial->halved_failure.text[0])
        return 0;
    int status = run_alone(trial, &trial->job, STEP_HALVED, &trial->halved, err);
    if (status > 0) {
        trial->halved_failure = *err;
        trial->halved.seconds.count = 0;
    }
    return MIN(status, 0);
}

static int run_baselines(struct trial *trial, struct program *program, struct errmsg *err)
{
    if (run_alone(trial, program, STEP_COMPACT, &program->compact, err) != 0)
        return -1;
    return run_alone(trial, program, STEP_LANE_0, &program->spread, err) != 0 ? -1 : 0;
}

static int run_round(struct trial *trial, long round, struct errmsg *err)
{
    output_note("round %ld of %ld", round + 1, trial->runs);
    if (run_baselines(trial, &trial->job, err) < 0 || run_halved(trial, err) < 0)
        return -1;
    for (size_t i = 0; i < trial->partner_count; i++) {
        struct program *partner = &trial->partners[i];
        /* Two commands do all their striped runs back to back, so that they drift relative to each
         * other and overlap in every phase. */
        bool stripes_now = !partner->command || round == (trial->runs - 1) / 2;
        if (run_baselines(trial, partner, err) < 0 ||
            (stripes_now && run_striped(trial, partner, err) < 0))
            return -1;
    }
    return 0;
}

/* Weft gives this default to a step on a lane, and a compact one must have the same. */
static void set_thread_defaults(const struct allocation *alloc)
{
    char threads[24];
    snprintf(threads, sizeof threads, "%ld", alloc->cores_per_task);
    setenv("OMP_NUM_THREADS", threads, 0);
}

int trial_run(struct trial *trial, struct errmsg *err)
{
    set_thread_defaults(&trial->alloc);
    step_catch_signals();
    if (trial_make_directory(trial, err) < 0 || check_lanes(trial, err) < 0 ||
        warm_up(trial, err) < 0)
        return -1;
    meter_start(&trial->meter, &trial->alloc);
    int status = 0;
    for (long round = 0; status == 0 && round < trial->runs; round++)
        status = run_round(trial, round, err);
    meter_stop(&trial->meter);
    trial->complete = status == 0;
    return status;
}

static void program_clear(struct program *program)
{
    free(program->compact.seconds.items);
    free(program->spread.seconds.items);
    free(program->striped.seconds.items);
    free(program->job_beside.seconds.items);
}

void trial_clear(struct trial *trial)
{
    program_clear(&trial->job);
    for (size_t i = 0; i < trial->partner_count; i++)
        program_clear(&trial->partners[i]);
    free(trial->halved.seconds.items);
}
