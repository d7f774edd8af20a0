#include "cli/cmd/trial/runs.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/io/table.h"
#include "common/util/array.h"

static const double poll_s = 0.02;

struct launch {
    const struct program *program;
    enum step_kind kind;
    bool endless; /* for a reference partner */
    struct trial_path log, timings;
};

static const char *const step_kind_names[] = {
    [STEP_COMPACT] = "compact", [STEP_MEASURED] = "warm-up", [STEP_HALVED] = "halved",
    [STEP_LANE_0] = "lane-0",   [STEP_LANE_1] = "lane-1",    [STEP_EACH_NODE] = "check",
    [STEP_ALL_NODES] = "sweep",
};

static int create_log(struct trial *trial, const struct launch *launch, const char *ending,
                      struct trial_path *path, struct errmsg *err)
{
    char name[64];
    snprintf(name, sizeof name, "logs/%03d-%s-%s.%s", trial->logs,
             launch->program == &trial->job || launch->kind == STEP_EACH_NODE ? "job"
             : launch->program->command                                       ? "partner"
                                        : launch->program->name,
             step_kind_names[launch->kind], ending);
    *path = trial_path(trial, name);
    int fd = open(path->text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    return fd < 0 ? error_set(err, "cannot write %s: %s", path->text, strerror(errno)) : fd;
}

static int start_reference(struct trial *trial, struct launch *launch, struct step *step,
                           int log_fd, struct errmsg *err)
{
    char varbench[PATH_MAX + 16], seconds[32];
    snprintf(varbench, sizeof varbench, "%s-varbench", trial->alloc.weft);
    snprintf(seconds, sizeof seconds, "%g", trial->iteration_s);
    const struct program *program = launch->program;
    const char *command[] = {varbench,
                             "--quiet",
                             "--kernel",
                             program->kernel,
                             "--iteration-time",
                             seconds,
                             launch->endless ? "--iterations=1000000000" : "--iterations=5",
                             program->size ? "--size" : NULL,
                             program->size,
                             NULL};
    int fd = create_log(trial, launch, "csv", &launch->timings, err);
    if (fd < 0)
        return -1;
    int status = step_start(step, &trial->alloc, launch->kind, program->mpi, command,
                            (int[]){-1, fd, log_fd}, err);
    close(fd);
    return status;
}

static int start(struct trial *trial, struct launch *launch, struct step *step, struct errmsg *err)
{
    trial->logs++;
    int fd = create_log(trial, launch, "log", &launch->log, err);
    if (fd < 0)
        return -1;
    const char *const *command = launch->program->command;
    int status = command ? step_start(step, &trial->alloc, launch->kind, launch->program->mpi,
                                      command, (int[]){-1, fd, fd}, err)
                         : start_reference(trial, launch, step, fd, err);
    close(fd);
    return status;
}

static int step_failed(const struct launch *launch, const struct step *step, struct errmsg *err)
{
    bool exited = WIFEXITED(step->status);
    return error_set(err, "%s ended with %s %d in a %s run; its output is in %s",
                     launch->program->name, exited ? "status" : "signal",
                     exited ? WEXITSTATUS(step->status) : WTERMSIG(step->status),
                     step_kind_names[launch->kind], launch->log.text);
}

/* A reference partner's mean seconds for a unit of work; NAN if it has timed nothing yet. The first
 * iteration comes before the job starts, so it counts only if there is no other. A row that cannot
 * be read is the one still being written. */
static double reference_seconds(const struct launch *launch)
{
    enum {
        ITERATION,
        RATE
    };
    static const struct table_column columns[] = {{.name = "iteration"}, {.name = "rate"}, {0}};
    struct table *table = table_open(launch->timings.text, columns, NULL);
    double sums[2] = {0}, counts[2] = {0}, rate;
    for (long iteration; table && table_next(table, NULL) > 0 &&
                         table_whole(table, ITERATION, 0, INT_MAX, &iteration, NULL) == 0 &&
                         table_number(table, RATE, 1e-6, 1e6, &rate, NULL) == 0;) {
        sums[iteration > 0] += 1 / rate;
        counts[iteration > 0]++;
    }
    table_close(table);
    return counts[1] > 0 ? sums[1] / counts[1] : counts[0] > 0 ? sums[0] / counts[0] : NAN;
}

static int add_run(struct series *series, const struct launch *launch, const struct step *step,
                   struct errmsg *err)
{
    double seconds = launch->program->command ? step->seconds : reference_seconds(launch);
    if (isnan(seconds))
        return error_set(err, "%s contains no timings", launch->timings.text);
    return vector_push(&series->seconds, seconds) ? 0 : error_set(err, "out of memory");
}

static void add_energy(struct trial *trial, struct series *series, enum step_kind kind,
                       struct meter_reading before)
{
    struct meter_reading after = meter_read(&trial->meter);
    bool on_all_nodes = kind == STEP_LANE_0 || kind == STEP_ALL_NODES;
    series->joules +=
        on_all_nodes ? after.joules - before.joules : after.compact_joules - before.compact_joules;
    series->metered_s += after.seconds - before.seconds;
}

int run_alone(struct trial *trial, const struct program *program, enum step_kind kind,
              struct series *series, struct errmsg *err)
{
    struct launch launch = {.program = program, .kind = kind};
    struct step step = {0};
    if (start(trial, &launch, &step, err) < 0)
        return -1;
    /* A reference partner's runs are short, so its launch must not count towards its power. */
    int ended = 1;
    while (!program->command && ended == 1 && isnan(reference_seconds(&launch)))
        ended = step_wait(&step, 1, poll_s, err);
    struct meter_reading before = meter_read(&trial->meter);
    if (ended == 1)
        ended = step_wait(&step, 1, INFINITY, err);
    step_stop(&step);
    if (ended < 0)
        return -1;
    if (step.status != 0) {
        step_failed(&launch, &step, err);
        return 1;
    }
    add_energy(trial, series, kind, before);
    return add_run(series, &launch, &step, err);
}

enum {
    JOB,
    PARTNER,
    PAIR
};

struct pair {
    struct launch launches[PAIR];
    struct step steps[PAIR];
};

static int overlap_reference(struct trial *trial, struct program *partner, struct pair *pair,
                             struct errmsg *err)
{
    if (start(trial, &pair->launches[PARTNER], &pair->steps[PARTNER], err) < 0)
        return -1;
    int ended = PAIR;
    while (ended == PAIR && isnan(reference_seconds(&pair->launches[PARTNER])))
        ended = step_wait(pair->steps, PAIR, poll_s, err);
    struct meter_reading before = meter_read(&trial->meter);
    if (ended == PAIR && start(trial, &pair->launches[JOB], &pair->steps[JOB], err) < 0)
        return -1;
    if (ended == PAIR)
        ended = step_wait(pair->steps, PAIR, INFINITY, err);
    if (ended < 0)
        return -1;
    if (ended == PARTNER || pair->steps[JOB].status != 0)
        return step_failed(&pair->launches[ended], &pair->steps[ended], err);
    add_energy(trial, &partner->job_beside, STEP_LANE_0, before);
    if (add_run(&partner->striped, &pair->launches[PARTNER], &pair->steps[PARTNER], err) < 0)
        return -1;
    return add_run(&partner->job_beside, &pair->launches[JOB], &pair->steps[JOB], err);
}

static int overlap_command(struct trial *trial, struct program *partner, struct pair *pair,
                           struct errmsg *err)
{
    struct series *pair_series[PAIR] = {&partner->job_beside, &partner->striped};
    struct meter_reading before = meter_read(&trial->meter);
    while ((long)MIN(pair_series[JOB]->seconds.count, pair_series[PARTNER]->seconds.count) <
           trial->runs) {
        for (int i = 0; i < PAIR; i++)
            if (pair->steps[i].pid == 0 &&
                start(trial, &pair->launches[i], &pair->steps[i], err) < 0)
                return -1;
        int ended = step_wait(pair->steps, PAIR, INFINITY, err);
        if (ended < 0)
            return -1;
        if (pair->steps[ended].status != 0)
            return step_failed(&pair->launches[ended], &pair->steps[ended], err);
        if (add_run(pair_series[ended], &pair->launches[ended], &pair->steps[ended], err) < 0)
            return -1;
    }
    add_energy(trial, pair_series[JOB], STEP_LANE_0, before);
    return 0;
}

int run_striped(struct trial *trial, struct program *partner, struct errmsg *err)
{
    struct pair pair = {
        .launches = {[JOB] = {.program = &trial->job, .kind = STEP_LANE_0},
                     [PARTNER] = {.program = partner, .kind = STEP_LANE_1, .endless = true}}};
    int status =
        (partner->command ? overlap_command : overlap_reference)(trial, partner, &pair, err);
    for (int i = 0; i < PAIR; i++)
        step_stop(&pair.steps[i]);
    return status;
}
