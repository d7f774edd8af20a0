/* Cuts the main thread's time into phases, and predicts, labels and scores each of them. */
#include "pmpi/criticality.h"

#include <pthread.h>

#include "common/util/array.h"
#include "model/power/phase_tracker.h"
#include "pmpi/action.h"
#include "pmpi/criticality/glimpser.h"
#include "pmpi/criticality/node_share.h"
#include "pmpi/criticality/phase_log.h"
#include "pmpi/criticality/settings.h"
#include "pmpi/criticality/steering.h"

/* Other nodes' waits are known only from collectives, which are compared in batches. */
#define REMOTE_LABEL_DELAY_NS 120000000

/* What the ranks on one node share. */
struct noticeboard {
    struct releases waits;     /* as they would have been at full speed */
    struct releases witnesses; /* of the ranks that were not slowed */
    atomic_int_least64_t cost_ns;
};

static struct {
    pthread_mutex_t lock; /* against the glimpser's thread */
    struct phase_tracker *tracker;
    struct noticeboard *board;
    struct thresholds thresholds;
    bool trained;
    struct dvfs_policy *dvfs;
    plan_follower *follow;
    int64_t glimpse_due_ns; /* 0 if none is wanted */
    unsigned waited_at;     /* 1 + the site of the first long call since the last arrival; or 0 */
    _Atomic enum verdict verdict;
    struct phase_tracker_scores own, job;
} here = {.lock = PTHREAD_MUTEX_INITIALIZER};

enum verdict criticality_verdict(void)
{
    return atomic_load_explicit(&here.verdict, memory_order_relaxed);
}

static int64_t ticks_to_ns(uint64_t ticks)
{
    return (int64_t)(clock_seconds(ticks) * 1e9);
}

/* Unlike ticks, this clock is the same for all ranks of a node. */
static int64_t monotonic_at(uint64_t ticks)
{
    uint64_t now = clock_ticks();
    return (int64_t)clock_monotonic_ns() - ticks_to_ns(now - MIN(ticks, now));
}

static void log_phase(const struct phase *phase, const struct forecast *forecast,
                      enum verdict label, void *context)
{
    (void)forecast, (void)label, (void)context;
    phase_log_add(phase);
}

static bool criticality_start(struct interest *interest)
{
    const char *log_directory = setting_text("WEFT_PHASES");
    if (!world.agreed || world.size == 1) {
        if (log_directory)
            world_warn("no phases are recorded: that takes several ranks, all known to run Weft");
        return false;
    }
    struct weights weights;
    here.trained = setting_model(&weights);
    here.thresholds = setting_thresholds();
    here.board = node_share("waits", sizeof *here.board);
    if (!here.board)
        world_note("criticality is not predicted: a rank cannot use /dev/shm");

    struct phase_tracker_settings settings = {
        .thresholds = here.thresholds,
        .trained = here.trained ? &weights : NULL,
        .start_ns = (int64_t)clock_monotonic_ns(),
        .label_delay_ns = world.local_size < world.size ? REMOTE_LABEL_DELAY_NS : 0,
        .labelled = log_phase,
    };
    here.tracker = here.board ? phase_tracker_create(&settings) : NULL;
    if (here.tracker && log_directory)
        phase_log_open(log_directory, settings.start_ns);
    interest->phase_ticks = clock_ticks_in(PHASE_SHORTEST_NS / 1e9);
    interest->wait_ticks = clock_ticks_in(PHASE_SHORTEST_WAIT_NS / 1e9);
    return here.tracker;
}

const struct dvfs_policy *criticality_steer(struct dvfs_settings settings, plan_follower *follow)
{
    if (!here.tracker)
        return NULL;
    settings.cost_ns = &here.board->cost_ns;
    settings.budget_pct *= (double)world.local_size / world.size;
    here.dvfs = dvfs_policy_create(&settings);
    here.follow = here.dvfs ? follow : NULL;
    phase_tracker_set_dvfs(here.tracker, here.dvfs);
    return here.dvfs;
}

static void publish(bool plan_changed)
{
    const struct planned_phase *current = phase_tracker_current(here.tracker);
    atomic_store_explicit(&here.verdict, current->forecast.verdict, memory_order_relaxed);
    if (here.follow && plan_changed)
        phase_tracker_add_switching(
            here.tracker,
            here.follow(&current->plan, phase_tracker_last(here.tracker)->phase.release_ns));
}

static void take_glimpse(void)
{
    pthread_mutex_lock(&here.lock);
    if (here.glimpse_due_ns && (int64_t)clock_monotonic_ns() >= here.glimpse_due_ns &&
        !main_wait_start_ticks()) {
        const struct forecast *forecast = &phase_tracker_current(here.tracker)->forecast;
        struct early_sample early_sample = glimpser_look();
        here.glimpse_due_ns = 0;
        phase_tracker_add_sample(here.tracker, &early_sample);
        publish(forecast->verdict != forecast->first_verdict);
    }
    pthread_mutex_unlock(&here.lock);
}

static struct hindsight hindsight(void)
{
    const struct phase *last = &phase_tracker_last(here.tracker)->phase;
    return (struct hindsight){releases_longest(&here.board->waits, last),
                              here.dvfs ? releases_longest(&here.board->witnesses, last) : 0};
}

/* Polls and file I/O count as computation, so a rank that waits in them is never slowed. */
static bool ends_phases(const struct wait *wait)
{
    return wait->main_thread && wait->kind != WAIT_POLL && wait->kind != WAIT_OTHER && here.tracker;
}

static void arrive(const struct wait *wait, int64_t arrival_ns)
{
    here.glimpse_due_ns = 0;
    here.waited_at = 0;
    phase_tracker_arrive(here.tracker, wait->site + 1, arrival_ns, hindsight());
}

static void criticality_wait_begin(const struct wait *wait)
{
    if (!ends_phases(wait))
        return;
    pthread_mutex_lock(&here.lock);
    arrive(wait, monotonic_at(wait->start_ticks));
    pthread_mutex_unlock(&here.lock);
}

static bool is_long(const struct wait *wait)
{
    return ticks_to_ns(wait->slack_ticks) >= PHASE_SHORTEST_NS;
}

/* Brief calls may have cut a long computation into pieces too short to be announced. And a rank
 * with next to nothing to compute has come round when it waits at the same call again. */
static bool is_new_phase(const struct wait *wait, int64_t start_ns)
{
    return start_ns - phase_tracker_last(here.tracker)->phase.release_ns >= PHASE_SHORTEST_NS ||
           (is_long(wait) && here.waited_at == wait->site + 1);
}

static void criticality_wait_end(const struct wait *wait)
{
    if (!ends_phases(wait))
        return;
    int64_t now_ns = monotonic_at(wait->end_ticks);
    int64_t start_ns = now_ns - ticks_to_ns(wait->end_ticks - wait->start_ticks);
    pthread_mutex_lock(&here.lock);
    const struct planned_phase *last = phase_tracker_last(here.tracker);
    if (!wait->begun && is_new_phase(wait, start_ns))
        arrive(wait, start_ns);

    if (is_long(wait) && !here.waited_at)
        here.waited_at = wait->site + 1;
    int64_t earlier_ns = last->phase.wait_ns;
    int64_t wait_ns =
        phase_tracker_release(here.tracker, now_ns, ticks_to_ns(wait->slack_ticks)) - earlier_ns;
    if (wait_ns >= PHASE_SHORTEST_WAIT_NS)
        releases_post(&here.board->waits, now_ns, wait_ns);
    if (here.dvfs && !frequency_plan_slows(&last->plan))
        releases_post(&here.board->witnesses, now_ns, MAX(last->phase.wait_ns, 1000));
    publish(true);

    int64_t early_sample_ns = phase_tracker_current(here.tracker)->forecast.early_sample_ns;
    here.glimpse_due_ns = early_sample_ns ? now_ns + early_sample_ns : 0;
    if (early_sample_ns)
        glimpser_order(now_ns, early_sample_ns, take_glimpse);
    pthread_mutex_unlock(&here.lock);
}

static void criticality_settled(const struct settled *collective)
{
    int64_t imbalance_ns = ticks_to_ns(collective->imbalance_ticks);
    if (imbalance_ns < PHASE_SHORTEST_WAIT_NS)
        return;
    pthread_mutex_lock(&here.lock);
    if (here.tracker)
        phase_tracker_add_imbalance(here.tracker, monotonic_at(collective->start_ticks),
                                    imbalance_ns);
    pthread_mutex_unlock(&here.lock);
}

static void criticality_stop(const struct totals *totals)
{
    (void)totals;
    glimpser_stop();
    if (here.tracker) {
        phase_tracker_finish(here.tracker, hindsight());
        here.own = *phase_tracker_scores(here.tracker);
        phase_tracker_destroy(here.tracker);
        here.tracker = NULL;
        phase_log_close();
    }
    here.verdict = VERDICT_UNSURE;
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
    (void)totals;
    if (score_answers(&here.job.model) == 0)
        return;
    json_begin_object(job, "criticality");
    record_score(job, &here.job.model);
    json_write_integer(job, "phases", (int64_t)score_phases(&here.job.model));
    json_write_bool(job, "trained", here.trained);
    json_write_number(job, "imbalance_ms", here.thresholds.imbalance_ms);
    json_write_number(job, "imbalance_share", here.thresholds.imbalance_share);
    json_write_number(job, "critical_share", here.thresholds.share);
    json_write_number(job, "confidence", here.thresholds.confidence);
    json_begin_object(job, "last_collective");
    record_score(job, &here.job.last_collective);
    json_end_object(job);
    json_end_object(job);
}

const struct action action_criticality = {
    .start = criticality_start,
    .wait_begin = criticality_wait_begin,
    .wait_end = criticality_wait_end,
    .settled = criticality_settled,
    .stop = criticality_stop,
    .report_rank = criticality_report_rank,
    .report_job = criticality_report_job,
};
