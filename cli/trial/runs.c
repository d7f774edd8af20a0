#include "cli/trial/runs.h"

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
    const struct entrant *entrant;
    enum seating seating;
    bool endless; /* for a reference partner */
    struct trial_path log, timings;
};

static const char *const seating_names[] = {
    [SEAT_COMPACT] = "compact", [SEAT_MEASURED] = "warm-up", [SEAT_HALVED] = "halved",
    [SEAT_LANE_0] = "lane-0",   [SEAT_LANE_1] = "lane-1",    [SEAT_EACH_NODE] = "check",
};

static int create_log(struct trial *trial, const struct launch *launch, const char *ending,
                      struct trial_path *path, struct errmsg *err)
{
    char name[64];
    snprintf(name, sizeof name, "logs/%03d-%s-%s.%s", trial->logs,
             launch->entrant == &trial->job || launch->seating == SEAT_EACH_NODE ? "job"
             : launch->entrant->command                                          ? "partner"
                                        : launch->entrant->name,
             seating_names[launch->seating], ending);
    *path = trial_path(trial, name);
    int fd = open(path->text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    return fd < 0 ? error_set(err, "cannot write %s: %s", path->text, strerror(errno)) : fd;
}

static int start_reference(struct trial *trial, struct launch *launch, struct step *step,
                           int log_fd, struct errmsg *err)
{
    char varbench[PATH_MAX + 16], seconds[32];
    snprintf(varbench, sizeof varbench, "%s-varbench", trial->site.weft);
    snprintf(seconds, sizeof seconds, "%g", trial->iteration_s);
    const struct entrant *entrant = launch->entrant;
    const char *command[] = {varbench,
                             "--quiet",
                             "--kernel",
                             entrant->kernel,
                             "--iteration-time",
                             seconds,
                             launch->endless ? "--iterations=1000000000" : "--iterations=5",
                             entrant->size ? "--size" : NULL,
                             entrant->size,
                             NULL};
    int fd = create_log(trial, launch, "csv", &launch->timings, err);
    if (fd < 0)
        return -1;
    int status =
        step_start(step, &trial->site, launch->seating, command, (int[]){-1, fd, log_fd}, err);
    close(fd);
    return status;
}

static int start(struct trial *trial, struct launch *launch, struct step *step, struct errmsg *err)
{
    trial->logs++;
    int fd = create_log(trial, launch, "log", &launch->log, err);
    if (fd < 0)
        return -1;
    const char *const *command = launch->entrant->command;
    int status =
        command ? step_start(step, &trial->site, launch->seating, command, (int[]){-1, fd, fd}, err)
                : start_reference(trial, launch, step, fd, err);
    close(fd);
    return status;
}

static int blame(const struct launch *launch, const struct step *step, struct errmsg *err)
{
    bool exited = WIFEXITED(step->status);
    return error_set(err, "%s ended with %s %d in a %s run; its output is in %s",
                     launch->entrant->name, exited ? "status" : "signal",
                     exited ? WEXITSTATUS(step->status) : WTERMSIG(step->status),
                     seating_names[launch->seating], launch->log.text);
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

static int add_run(struct arm *arm, const struct launch *launch, const struct step *step,
                   struct errmsg *err)
{
    double seconds = launch->entrant->command ? step->seconds : reference_seconds(launch);
    if (isnan(seconds))
        return error_set(err, "%s holds no timings", launch->timings.text);
    return vector_push(&arm->seconds, seconds) ? 0 : error_set(err, "out of memory");
}

static void add_energy(struct trial *trial, struct arm *arm, enum seating seating,
                       struct meter_reading before)
{
    struct meter_reading after = meter_read(&trial->meter);
    bool on_all_nodes = seating == SEAT_LANE_0;
    arm->joules +=
        on_all_nodes ? after.joules - before.joules : after.compact_joules - before.compact_joules;
    arm->metered_s += after.seconds - before.seconds;
}

int run_alone(struct trial *trial, const struct entrant *entrant, enum seating seating,
              struct arm *arm, struct errmsg *err)
{
    struct launch launch = {.entrant = entrant, .seating = seating};
    struct step step = {0};
    if (start(trial, &launch, &step, err) < 0)
        return -1;
    /* A reference partner's runs are short, so its launch must not count towards its power. */
    int ended = 1;
    while (!entrant->command && ended == 1 && isnan(reference_seconds(&launch)))
        ended = step_wait(&step, 1, poll_s, err);
    struct meter_reading before = meter_read(&trial->meter);
    if (ended == 1)
        ended = step_wait(&step, 1, INFINITY, err);
    step_stop(&step);
    if (ended < 0)
        return -1;
    if (step.status != 0) {
        blame(&launch, &step, err);
        return 1;
    }
    add_energy(trial, arm, seating, before);
    return add_run(arm, &launch, &step, err);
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

static int overlap_reference(struct trial *trial, struct entrant *partner, struct pair *pair,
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
        return blame(&pair->launches[ended], &pair->steps[ended], err);
    add_energy(trial, &partner->job_beside, SEAT_LANE_0, before);
    if (add_run(&partner->striped, &pair->launches[PARTNER], &pair->steps[PARTNER], err) < 0)
        return -1;
    return add_run(&partner->job_beside, &pair->launches[JOB], &pair->steps[JOB], err);
}

static int overlap_command(struct trial *trial, struct entrant *partner, struct pair *pair,
                           struct errmsg *err)
{
    struct arm *arms[PAIR] = {&partner->job_beside, &partner->striped};
    struct meter_reading before = meter_read(&trial->meter);
    while ((long)MIN(arms[JOB]->seconds.count, arms[PARTNER]->seconds.count) < trial->runs) {
        for (int i = 0; i < PAIR; i++)
            if (pair->steps[i].pid == 0 &&
                start(trial, &pair->launches[i], &pair->steps[i], err) < 0)
                return -1;
        int ended = step_wait(pair->steps, PAIR, INFINITY, err);
        if (ended < 0)
            return -1;
        if (pair->steps[ended].status != 0)
            return blame(&pair->launches[ended], &pair->steps[ended], err);
        if (add_run(arms[ended], &pair->launches[ended], &pair->steps[ended], err) < 0)
            return -1;
    }
    add_energy(trial, arms[JOB], SEAT_LANE_0, before);
    return 0;
}

int run_striped(struct trial *trial, struct entrant *partner, struct errmsg *err)
{
    struct pair pair = {
        .launches = {[JOB] = {.entrant = &trial->job, .seating = SEAT_LANE_0},
                     [PARTNER] = {.entrant = partner, .seating = SEAT_LANE_1, .endless = true}}};
    int status =
        (partner->command ? overlap_command : overlap_reference)(trial, partner, &pair, err);
    for (int i = 0; i < PAIR; i++)
        step_stop(&pair.steps[i]);
    return status;
}
