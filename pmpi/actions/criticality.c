/* Divides the main thread's time into phases, and predicts, labels and scores each of them. */

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "common/job/options.h"
#include "common/util/array.h"
#include "model/criticality/sample_worth.h"
#include "model/criticality/weights.h"
#include "model/power/phase_tracker.h"
#include "pmpi/actions/phase_log.h"
#include "pmpi/actions/phase_sampler.h"
#include "pmpi/core/comm.h"
#include "pmpi/core/hooks.h"
#include "pmpi/core/node_shm.h"
#include "pmpi/core/thread.h"

/* Other nodes' waits are known only from collectives, which are compared in batches. */
#define REMOTE_LABEL_DELAY_NS 120000000

/* What the ranks on one node share. */
struct wait_shm {
    struct releases waits;          /* as they would have been at full speed */
    struct releases unslowed_waits; /* of the ranks that were not slowed */
};

static struct {
    struct wait_shm *shm;
    bool trained;
    bool samples_freely; /* a mode acts on the predictions, or the phases are recorded */
    struct sample_worth worth;
    int64_t sample_due_ns; /* 0 if no sample is wanted */
    unsigned waited_at;    /* 1 + the site of the first long call since the last arrival; or 0 */
    struct phase_tracker_scores own, job;
} here;

/* Unlike ticks, this clock is the same for all ranks of a node. */
static int64_t monotonic_at(uint64_t ticks)
{
    uint64_t now = clock_ticks();
    return clock_monotonic_ns() - clock_ns(now - MIN(ticks, now));
}

static void log_phase(const struct phase *phase, const struct forecast *forecast,
                      enum verdict label, void *context)
{
    (void)context;
    sample_worth_record(&here.worth, forecast, label);
    phase_log_add(phase);
}

static int read_model(const char *path, struct weights *weights, struct errmsg *err)
{
    char text[WEIGHTS_MAX_BYTES + 1];
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t length = fd < 0 ? -1 : read(fd, text, sizeof text);
    int cause = errno;
    if (fd >= 0)
        close(fd);
    if (length < 0)
        return error_set(err, "%s", strerror(cause));
    if (length > WEIGHTS_MAX_BYTES)
        return error_set(err, "it is too large to be a model");
    text[length] = '\0';
    return weights_parse(text, weights, err);
}

/* Collective: rank 0 reads WEFT_MODEL for all ranks. Returns whether there is a model. */
static bool load_model(struct weights *weights)
{
    struct {
        bool found;
        struct weights weights;
    } model = {0};
    struct errmsg err;
    const char *path = config.model_path;
    if (world.rank == 0 && path) {
        model.found = read_model(path, &model.weights, &err) == 0;
        if (!model.found)
            notes_warn("ignored the model %s: %s", path, err.text);
    }
    world_broadcast(&model, sizeof model);
    *weights = model.weights;
    return model.found;
}

static bool criticality_start(struct interest *interest)
{
    const char *log_directory = config.phases_directory;
    if (!world.agreed || world.size == 1) {
        if (log_directory)
            notes_warn("ignored WEFT_PHASES: recording phases requires several ranks, all known to "
                       "run Weft");
        return false;
    }
    struct weights weights;
    here.samples_freely = world.modes & (SLACK_DVFS | SLACK_LEND) || log_directory;
    here.trained = load_model(&weights);
    here.shm = node_shm_map("waits", sizeof *here.shm);
    if (!here.shm)
        notes_add("criticality prediction disabled: a rank failed to map memory in /dev/shm");

    struct phase_tracker_settings settings = {
        .thresholds = config.thresholds,
        .trained = here.trained ? &weights : NULL,
        .start_ns = clock_monotonic_ns(),
        .label_delay_ns = world.local_size < world.size ? REMOTE_LABEL_DELAY_NS : 0,
        .labelled = log_phase,
    };
    rank_state.tracker = here.shm ? phase_tracker_create(&settings) : NULL;
    if (rank_state.tracker && log_directory)
        phase_log_open(log_directory, settings.start_ns);
    interest->phase_ticks = clock_ticks_in(PHASE_SHORTEST_NS / 1e9);
    interest->wait_ticks = clock_ticks_in(PHASE_SHORTEST_WAIT_NS / 1e9);
    return rank_state.tracker;
}

static void publish(bool plan_changed)
{
    const struct planned_phase *current = phase_tracker_current(rank_state.tracker);
    atomic_store_explicit(&rank_state.verdict, current->forecast.verdict, memory_order_relaxed);
    if (rank_state.follows_plans && plan_changed)
        phase_tracker_add_requesting(
            rank_state.tracker, hooks_follow_plan(&current->timeline.now.phase, current->start_ns));
}

static void take_sample(void)
{
    uint64_t call_start_ticks;
    pthread_mutex_lock(&rank_state.tracker_lock);
    if (here.sample_due_ns && clock_monotonic_ns() >= here.sample_due_ns &&
        !main_thread_call(&call_start_ticks)) {
        const struct forecast *forecast = &phase_tracker_current(rank_state.tracker)->forecast;
        struct early_sample early_sample = phase_sampler_read();
        here.sample_due_ns = 0;
        phase_tracker_add_sample(rank_state.tracker, &early_sample);
        publish(forecast->verdict != forecast->first_verdict);
    }
    pthread_mutex_unlock(&rank_state.tracker_lock);
}

static struct hindsight hindsight(void)
{
    const struct phase *last = &phase_tracker_last(rank_state.tracker)->phase;
    return (struct hindsight){
        releases_longest(&here.shm->waits, last),
        rank_state.follows_plans ? releases_longest(&here.shm->unslowed_waits, last) : 0};
}

/* Polls and file I/O count as computation, so a rank that waits in them is never slowed. */
static bool ends_phases(const struct wait *wait)
{
    return wait->main_thread && wait->kind != WAIT_POLL && wait->kind != WAIT_OTHER &&
           rank_state.tracker;
}

static void arrive(const struct wait *wait, int64_t arrival_ns)
{
    here.sample_due_ns = 0;
    here.waited_at = 0;
    phase_tracker_arrive(rank_state.tracker, wait->site + 1, arrival_ns, hindsight());
}

static void criticality_wait_begin(const struct wait *wait)
{
    if (!ends_phases(wait))
        return;
    pthread_mutex_lock(&rank_state.tracker_lock);
    arrive(wait, monotonic_at(wait->start_ticks));
    pthread_mutex_unlock(&rank_state.tracker_lock);
}

static bool is_long(const struct wait *wait)
{
    return clock_ns(wait->slack_ticks) >= PHASE_SHORTEST_NS;
}

/* Detects a phase for which wait_begin did not run. Either brief calls split a long computation
 * into pieces that were each too short, or the rank computes almost nothing, and waiting at the
 * same call site again marks its next iteration. */
static bool is_new_phase(const struct wait *wait, int64_t start_ns)
{
    return start_ns - phase_tracker_last(rank_state.tracker)->phase.release_ns >=
               PHASE_SHORTEST_NS ||
           (is_long(wait) && here.waited_at == wait->site + 1);
}

static void criticality_wait_end(const struct wait *wait)
{
    if (!ends_phases(wait))
        return;
    int64_t now_ns = monotonic_at(wait->end_ticks);
    int64_t start_ns = now_ns - clock_ns(wait->end_ticks - wait->start_ticks);
    pthread_mutex_lock(&rank_state.tracker_lock);
    const struct planned_phase *last = phase_tracker_last(rank_state.tracker);
    if (!wait->begun && is_new_phase(wait, start_ns))
        arrive(wait, start_ns);

    if (is_long(wait) && !here.waited_at)
        here.waited_at = wait->site + 1;
    int64_t earlier_ns = last->phase.wait_ns;
    int64_t wait_ns =
        phase_tracker_release(rank_state.tracker, now_ns, clock_ns(wait->slack_ticks)) - earlier_ns;
    if (wait_ns >= PHASE_SHORTEST_WAIT_NS)
        releases_post(&here.shm->waits, now_ns, wait_ns);
    if (rank_state.follows_plans && !frequency_plan_slows(&last->timeline.now.phase) &&
        !frequency_requested_at(&last->timeline.before, -1).freq_khz)
        releases_post(&here.shm->unslowed_waits, now_ns, MAX(last->phase.wait_ns, 1000));
    publish(true);

    int64_t early_sample_ns = phase_tracker_current(rank_state.tracker)->forecast.early_sample_ns;
    /* A later call of the same wait moves a sample that has been allowed. */
    if (early_sample_ns && !here.samples_freely && !here.sample_due_ns &&
        !sample_worth_allows(&here.worth, now_ns))
        early_sample_ns = 0;
    here.sample_due_ns = early_sample_ns ? now_ns + early_sample_ns : 0;
    if (early_sample_ns)
        phase_sampler_schedule(now_ns, early_sample_ns, take_sample);
    pthread_mutex_unlock(&rank_state.tracker_lock);
}

static void criticality_reconciled(const struct reconciled *collective)
{
    int64_t imbalance_ns = clock_ns(collective->imbalance_ticks);
    if (imbalance_ns < PHASE_SHORTEST_WAIT_NS)
        return;
    pthread_mutex_lock(&rank_state.tracker_lock);
    if (rank_state.tracker)
        phase_tracker_add_imbalance(rank_state.tracker, monotonic_at(collective->start_ticks),
                                    imbalance_ns);
    pthread_mutex_unlock(&rank_state.tracker_lock);
}

static void criticality_stop(const struct totals *totals)
{
    (void)totals;
    phase_sampler_stop();
    if (rank_state.tracker) {
        phase_tracker_finish(rank_state.tracker, hindsight());
        here.own = *phase_tracker_scores(rank_state.tracker);
        phase_tracker_destroy(rank_state.tracker);
        rank_state.tracker = NULL;
        phase_log_close();
    }
    rank_state.verdict = VERDICT_UNSURE;
    here.job = here.own;
    world_allreduce(here.job.model.counts, OUTCOME_COUNT, WORLD_SUM);
    world_allreduce(here.job.last_collective.counts, OUTCOME_COUNT, WORLD_SUM);
}

static void record_counts(struct json_writer *record, const struct score *score)
{
    for (int i = 0; i < OUTCOME_COUNT; i++)
        json_write_integer(record, outcome_names[i], (int64_t)score->counts[i]);
}

static void record_score(struct json_writer *record, const struct score *score)
{
    json_write_number(record, "false_positive_rate", score_false_positive_rate(score));
    json_write_number(record, "false_negative_rate", score_false_negative_rate(score));
    json_write_number(record, "coverage", score_coverage(score));
    record_counts(record, score);
}

static void criticality_report_rank(struct json_writer *rank)
{
    if (score_phases(&here.own.model) == 0)
        return;
    json_begin_object(rank, "criticality");
    record_counts(rank, &here.own.model);
    json_end_object(rank);
}

static void criticality_report_job(struct json_writer *job, const struct totals *totals)
{
    if (!totals || score_answers(&here.job.model) == 0) {
        json_write_null(job, "criticality");
        return;
    }
    json_begin_object(job, "criticality");
    record_score(job, &here.job.model);
    json_write_integer(job, "phases", (int64_t)score_phases(&here.job.model));
    json_write_bool(job, "trained", here.trained);
    json_write_number(job, "imbalance_ms", config.thresholds.imbalance_ms);
    json_write_number(job, "imbalance_share", config.thresholds.imbalance_share);
    json_write_number(job, "critical_share", config.thresholds.share);
    json_write_number(job, "confidence", config.thresholds.confidence);
    json_begin_object(job, "last_collective");
    record_score(job, &here.job.last_collective);
    json_end_object(job);
    json_end_object(job);
}

const struct action action_criticality = {
    .start = criticality_start,
    .wait_begin = criticality_wait_begin,
    .wait_end = criticality_wait_end,
    .reconciled = criticality_reconciled,
    .stop = criticality_stop,
    .report_rank = criticality_report_rank,
    .report_job = criticality_report_job,
};
