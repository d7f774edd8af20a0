/* --slack=dvfs: asks the step's power service to slow long waits, and the phases that have a plan.
 */

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/job/options.h"
#include "common/util/array.h"
#include "common/util/spin.h"
#include "model/power/change_timer.h"
#include "model/power/phase_tracker.h"
#include "node/ipc/power_client.h"
#include "node/thread/scheduling.h"
#include "pmpi/core/action.h"
#include "pmpi/core/comm.h"
#include "pmpi/core/cpus.h"
#include "pmpi/core/delay.h"
#include "pmpi/core/environment.h"
#include "pmpi/core/idle.h"
#include "pmpi/core/thread.h"

/* During a wait the rank's other threads are checked every OTHERS_CHECK_NS, and count as busy if
 * they used more than OTHERS_BUSY_SHARE of that time. The kernel updates their CPU time only at its
 * ticks, which may be 10 ms apart, so they must then stay idle for OTHERS_QUIET_NS. */
#define OTHERS_CHECK_NS 1000000
#define OTHERS_BUSY_SHARE 0.25
#define OTHERS_QUIET_NS 12000000
/* Without the idle hook, a wait's first few reviews are all made at its start. */
#define REVIEWS_IN_ADVANCE 8

static struct {
    pthread_mutex_t lock; /* for the next four */
    int fd;
    bool lent;
    struct frequency_plan wanted, sent;

    struct dvfs_policy *dvfs;
    enum dvfs_mode policy;
    struct power_status status;
    bool has_idle_calls;
    bool wait_is_slowed;
    int64_t review_ns; /* of the current wait; 0 at first */
    int64_t slowed_from_ns;
    struct change_timer timer;
    int64_t checked_ns, others_ns, others_busy_ns;
    int64_t slowed_waits;
} here = {.lock = PTHREAD_MUTEX_INITIALIZER, .fd = -1};

static void disconnect(void)
{
    if (here.fd >= 0)
        close(here.fd);
    here.fd = -1;
}

/* With the lock held. Returns the time that the request took. */
static int64_t send_wanted(void)
{
    struct frequency_plan limit = here.lent ? (struct frequency_plan){0} : here.wanted;
    if (here.fd < 0 || (!frequency_plan_slows(&limit) && !frequency_plan_slows(&here.sent)))
        return 0;
    struct errmsg err;
    int64_t now_ns = clock_monotonic_ns();
    here.sent = limit;
    if (power_limit(here.fd, limit, &err) < 0) {
        notes_warn("dvfs disabled during the run: %s", err.text);
        disconnect();
    }
    return clock_monotonic_ns() - now_ns;
}

static int64_t request_limit(struct frequency_plan limit)
{
    pthread_mutex_lock(&here.lock);
    here.wanted = limit;
    int64_t cost_ns = send_wanted();
    pthread_mutex_unlock(&here.lock);
    return cost_ns;
}

/* Lent cores, and those that share their frequency, run at full speed. This takes some microseconds
 * if they were slowed, and almost nothing otherwise. */
static void dvfs_cores_lent(bool lent)
{
    pthread_mutex_lock(&here.lock);
    bool was_limited = frequency_plan_slows(&here.sent);
    here.lent = lent;
    send_wanted();
    /* The service handles requests in order, so its reply means that the limit has been lifted. */
    struct power_reply reply;
    if (lent && was_limited && here.fd >= 0 && power_ask(here.fd, POWER_STATUS, &reply, NULL) < 0)
        disconnect();
    pthread_mutex_unlock(&here.lock);
}

static int64_t follow_plan(const struct frequency_plan *plan, int64_t start_ns)
{
    return request_limit(frequency_plan_shifted(*plan, start_ns));
}

static bool other_threads_are_idle(int64_t now_ns)
{
    int64_t elapsed_ns = now_ns - here.checked_ns;
    if (elapsed_ns >= OTHERS_CHECK_NS) {
        int64_t others_ns = other_threads_ns();
        if ((double)(others_ns - here.others_ns) > OTHERS_BUSY_SHARE * (double)elapsed_ns)
            here.others_busy_ns = now_ns;
        here.others_ns = others_ns;
        here.checked_ns = now_ns;
    }
    return now_ns - here.others_busy_ns >= OTHERS_QUIET_NS;
}

static int64_t time_brief_work(void)
{
    int64_t start_ns = clock_monotonic_ns();
    spin_briefly();
    return clock_monotonic_ns() - start_ns;
}

static void add_latency(int64_t latency_ns)
{
    pthread_mutex_lock(&rank_state.tracker_lock);
    dvfs_policy_add_latency(here.dvfs, latency_ns);
    pthread_mutex_unlock(&rank_state.tracker_lock);
}

static void review_wait(int64_t since_ns, int64_t now_ns)
{
    pthread_mutex_lock(&rank_state.tracker_lock);
    struct wait_plan next = phase_tracker_plan_wait(rank_state.tracker, since_ns, now_ns);
    /* A change can be timed only from full speed, and in a domain that no other rank holds up. */
    bool is_timed = next.starts_at_top && here.has_idle_calls && here.status.alone &&
                    dvfs_policy_wants_latency(here.dvfs);
    pthread_mutex_unlock(&rank_state.tracker_lock);
    here.review_ns = next.review_ns;
    if (!frequency_plan_slows(&next.plan))
        return;
    if (is_timed) {
        const struct frequency_range *range = &here.status.range;
        int64_t first_ns = time_brief_work(), second_ns = time_brief_work();
        here.timer = change_timer_start(now_ns, MIN(first_ns, second_ns),
                                        frequency_stretch(range, range->floor_khz, 1));
    }
    if (!here.wait_is_slowed)
        here.slowed_from_ns = now_ns;
    here.wait_is_slowed = true;
    request_limit(next.plan);
}

/* A change that has not come yet shows only that the latency is at least this long. */
static void stop_timer(int64_t now_ns)
{
    int64_t elapsed_ns = now_ns - here.timer.requested_ns;
    if (here.timer.requested_ns && elapsed_ns > dvfs_policy_stats(here.dvfs).latency_ns)
        add_latency(elapsed_ns);
    here.timer.requested_ns = 0;
}

static bool dvfs_idle(const struct idle *idle)
{
    if (!self.is_main || idle->polling || clock_ns(idle->quiet_ticks) < WAIT_REVIEW_NS)
        return false;
    int64_t now_ns = clock_monotonic_ns();
    if (!other_threads_are_idle(now_ns)) {
        if (here.wait_is_slowed)
            request_limit((struct frequency_plan){0});
        here.wait_is_slowed = false;
        here.review_ns = here.timer.requested_ns = 0;
    } else if (now_ns >= here.review_ns) {
        stop_timer(now_ns);
        review_wait(now_ns - clock_ns(idle->now_ticks - idle->start_ticks), now_ns);
    } else if (here.timer.requested_ns) {
        int64_t latency_ns = change_timer_add(&here.timer, now_ns, time_brief_work());
        if (latency_ns)
            add_latency(latency_ns);
    }
    return here.timer.requested_ns; /* a rank that sleeps or lends could not time the change */
}

/* If the idle hook never runs, ask for the limit in advance, and let the service apply the delay.
 */
static void dvfs_wait_begin(const struct wait *wait)
{
    if (here.has_idle_calls || !wait->main_thread || wait->kind == WAIT_POLL ||
        wait->kind == WAIT_OTHER || !other_threads_are_idle(clock_monotonic_ns()))
        return;
    int64_t since_ns = clock_monotonic_ns();
    here.review_ns = since_ns + WAIT_REVIEW_NS;
    for (int i = 0; i < REVIEWS_IN_ADVANCE && !here.wait_is_slowed; i++)
        review_wait(since_ns, here.review_ns);
}

static void dvfs_wait_end(const struct wait *wait)
{
    if (!wait->main_thread)
        return;
    here.review_ns = 0;
    if (!here.wait_is_slowed)
        return;
    int64_t now_ns = clock_monotonic_ns();
    stop_timer(now_ns);
    here.wait_is_slowed = false;
    here.slowed_waits += now_ns > here.slowed_from_ns;
    /* After any other kind of call, the next phase's plan has already replaced the wait's limit. */
    if (wait->kind == WAIT_POLL || wait->kind == WAIT_OTHER)
        request_limit((struct frequency_plan){0});
}

static int join_service(struct errmsg *err)
{
    const char *name = config.power_socket;
    if (variable_is_set("SLURM_CPU_FREQ_REQ"))
        return error_set(err, "--cpu-freq was given, and takes precedence");
    if (!world.agreed)
        return error_set(err, "not every rank is known to run Weft");
    if (!name)
        return error_set(err, "requires srun or sbatch --slack=dvfs, on nodes that have dvfs=yes "
                              "in plugstack.conf");
    int count;
    int *cpus = cpus_of_rank(&count, err);
    here.fd = cpus ? power_connect(name, err) : -1;
    int status = here.fd < 0 ? -1 : power_join(here.fd, cpus, count, err);
    free(cpus);
    return status;
}

static int read_status(struct errmsg *err)
{
    struct power_reply reply;
    if (power_ask(here.fd, POWER_STATUS, &reply, err) < 0)
        return -1;
    here.status = reply.status;
    return 0;
}

/* From here on the phase tracker makes a frequency plan for each phase. */
static int attach_policy(struct delay_account *delay, bool waits_only, struct errmsg *err)
{
    if (!rank_state.tracker)
        return error_set(err, "requires criticality prediction, which is disabled in this run");
    struct dvfs_settings settings = {
        .policy = here.policy,
        .range = here.status.range,
        .timeout_ns = DVFS_TIMEOUT_NS,
        .waits_only = waits_only,
        .delay = delay,
        .budget_pct = config.budget_pct,
        .start_ns = clock_monotonic_ns(),
    };
    here.dvfs = dvfs_policy_create(&settings);
    if (!here.dvfs)
        return error_set(err, "out of memory");
    phase_tracker_set_dvfs(rank_state.tracker, here.dvfs);
    rank_state.follows_plans = true;
    return 0;
}

/* Collective. Every rank must join, since one that the service does not know could be slowed along
 * with its neighbours. */
static int take_control(struct errmsg *err)
{
    struct delay_account *delay = delay_start();
    error_format(err, "another rank failed to reach its node's power service");
    double all_joined = join_service(err) == 0;
    world_allreduce(&all_joined, 1, WORLD_MIN);
    if (!all_joined || read_status(err) < 0)
        return -1;

    here.policy = config.dvfs_mode;
    bool waits_only = !here.status.alone || world.thread_multiple;
    if (here.policy > DVFS_TIMEOUT && waits_only)
        notes_add("only waits are slowed, since %s", world.thread_multiple
                                                         ? "several threads may call MPI"
                                                         : "ranks share frequency domains");
    return attach_policy(delay, waits_only, err);
}

static bool dvfs_start(struct interest *interest)
{
    if (!(world.modes & SLACK_DVFS) || world.size == 1)
        return false;
    struct errmsg err;
    if (take_control(&err) < 0) {
        notes_warn("dvfs disabled: %s", err.text);
        return false;
    }
    here.checked_ns = here.others_busy_ns = clock_monotonic_ns();
    here.others_ns = other_threads_ns();
    here.has_idle_calls = idle_enable();
    interest->phase_ticks = clock_ticks_in(PHASE_SHORTEST_NS / 1e9);
    interest->wait_ticks = clock_ticks_in(PHASE_SHORTEST_WAIT_NS / 1e9);
    return true;
}

static void dvfs_stop(const struct totals *totals)
{
    (void)totals;
    request_limit((struct frequency_plan){0});
    pthread_mutex_lock(&here.lock);
    struct errmsg err;
    if (here.dvfs && here.fd >= 0 && read_status(&err) < 0)
        notes_warn("failed to read the final dvfs status: %s", err.text);
    disconnect();
    pthread_mutex_unlock(&here.lock);
}

static void dvfs_report_rank(struct json_writer *rank)
{
    const struct power_status *status = &here.status;
    json_begin_object(rank, "dvfs");
    json_write_string(rank, "policy", dvfs_mode_names[here.policy]);
    json_write_string(rank, "driver", status->driver);
    json_write_string(rank, "governor", status->governor);
    json_write_integer(rank, "floor_khz", status->range.floor_khz);
    json_write_integer(rank, "top_khz", status->range.top_khz);
    json_write_number(rank, "latency_s", seconds_of(dvfs_policy_stats(here.dvfs).latency_ns));
    json_write_number(rank, "requested_khz", status->requested_khz);
    json_write_number(rank, "achieved_khz", status->achieved_khz);
    json_write_number(rank, "lowered_s", (double)status->lowered_ns / 1e9);
    json_write_integer(rank, "changes", status->changes);
    json_write_integer(rank, "slowed_waits", here.slowed_waits);
    json_write_integer(rank, "slowed_phases", dvfs_policy_stats(here.dvfs).slowed_phases);
    json_write_integer(rank, "backoffs", dvfs_policy_stats(here.dvfs).backoffs);
    json_write_number(rank, "late_s", (double)dvfs_policy_stats(here.dvfs).late_ns / 1e9);
    json_end_object(rank);
}

const struct action action_dvfs = {
    .start = dvfs_start,
    .wait_begin = dvfs_wait_begin,
    .wait_end = dvfs_wait_end,
    .idle = dvfs_idle,
    .cores_lent = dvfs_cores_lent,
    .follow_plan = follow_plan,
    .stop = dvfs_stop,
    .report_rank = dvfs_report_rank,
};
