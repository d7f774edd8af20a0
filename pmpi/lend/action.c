/* --slack=lend and elastic: joins the node's shared memory, starts the lender and the team, and
 * reports on both. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "common/job/options.h"
#include "pmpi/core/action.h"
#include "pmpi/core/attributes.h"
#include "pmpi/core/comm.h"
#include "pmpi/core/cpus.h"
#include "pmpi/core/idle.h"
#include "pmpi/lend/lend_shm.h"
#include "pmpi/lend/lender.h"
#include "pmpi/lend/team.h"

/* How long a rank waits for others that may not have the library. */
#define JOIN_TIMEOUT_MS 500

static struct lend_shm *shm;
static int *cpus;
static int cpu_count;
static enum obstacle obstacle; /* to all lending and borrowing */
static uint64_t borrowed_ns;
static WEFT_THREAD_LOCAL bool is_main_thread;

static void join_shm(void)
{
    struct errmsg err;
    char name[32];

    /* Without agreement two jobs may have the same id, but not the same launcher. */
    snprintf(name, sizeof(name), "%016" PRIx64 "-%d", world.id, world.agreed ? 0 : (int)getppid());
    cpus = cpus_of_rank(&cpu_count, &err);
    if (cpus) {
        struct lend_rank member = {.cpus = cpus,
                                   .cpu_count = cpu_count,
                                   .numa_node = cpus_numa_node(),
                                   .across_numa = config.lend_across_numa,
                                   .ranks = world.local_size,
                                   .move = cpus_bind};
        shm = lend_shm_join(name, &member, &err);
    }
    if (!shm)
        notes_warn("lending disabled: %s", err.text);
}

/* The size of teams is final once chosen, so every rank must have joined by then. */
static void await_others(void)
{
    double nothing = 0;

    if (world_allreduce(&nothing, 1, WORLD_SUM) == 0)
        return;
    for (int ms = 0; ms < JOIN_TIMEOUT_MS && shm && !lend_shm_is_complete(shm); ms++)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

static enum obstacle find_obstacle(void)
{
    if (!shm)
        return OBSTACLE_NO_SHM;
    if (lend_shm_cpus_are_shared(shm))
        return OBSTACLE_UNBOUND;
    return lend_shm_other_cpus(shm) == 0 ? OBSTACLE_ALONE : OBSTACLE_NONE;
}

static bool lend_idle(const struct idle *idle)
{
    return is_main_thread && lender_idle(idle);
}

static bool lend_start(struct interest *interest)
{
    if (!(world.modes & SLACK_LEND))
        return false;

    join_shm();
    await_others();
    obstacle = find_obstacle();
    /* If this rank cannot lend, neither can the others, and spare threads would only cost time. */
    if (obstacle == OBSTACLE_NONE && !idle_enable())
        obstacle = OBSTACLE_NO_IDLE;
    if (obstacle != OBSTACLE_NONE) {
        if (shm)
            notes_warn("lending disabled: %s",
                       obstacle == OBSTACLE_NO_IDLE ? idle_obstacle() : obstacle_text(obstacle));
        return true;
    }
    is_main_thread = true;
    interest->phase_ticks = 0;
    lender_start(shm);
    team_start(shm, cpus, cpu_count);
    return true;
}

static void lend_wait_begin(const struct wait *wait)
{
    if (is_main_thread && wait->kind != WAIT_POLL)
        lender_wait_begin(wait->site);
}

static void lend_wait_end(const struct wait *wait)
{
    if (is_main_thread && wait->kind != WAIT_POLL)
        lender_wait_end();
}

static void lend_poll_loop(enum poll_loop_stage stage, const struct wait *wait)
{
    if (!is_main_thread)
        return;
    if (stage == POLL_LOOP_BEGUN)
        lender_wait_begin(wait->site);
    else if (stage == POLL_LOOP_PAUSED)
        lender_wait_pause();
    else
        lender_wait_end();
}

static void lend_stop(const struct totals *totals)
{
    (void)totals;
    if (!shm)
        return;
    is_main_thread = false;
    team_stop();
    borrowed_ns = lend_shm_borrowed_ns(shm);
    lend_shm_set_activity(shm, ACTIVITY_GONE);

    struct team_stats team = team_stats();
    if (obstacle == OBSTACLE_NONE && team.obstacle != OBSTACLE_NONE && team.threads > 0)
        team_warn_of(team.obstacle);
    if (team.cannot_retire)
        notes_warn("a rank's parallel regions were too short to gain from spare threads; if the "
                   "program accepts teams of any size, OMP_DYNAMIC=true lets Weft retire them, and "
                   "otherwise GOMP_SPINCOUNT=0 halves their cost with libgomp");

    /* A program may finalise MPI inside a parallel region, whose threads still use both of these.
     */
    if (!team_is_working()) {
        lend_shm_leave(shm);
        free(cpus);
    }
    shm = NULL;
}

static void record_obstacle(struct json_writer *rank, const char *key, enum obstacle own)
{
    enum obstacle reason = obstacle != OBSTACLE_NONE ? obstacle : own;

    if (reason == OBSTACLE_NONE)
        return;
    json_begin_object(rank, key);
    json_write_string(rank, "reason", obstacle_name(reason));
    json_write_string(rank, "text", obstacle_text(reason));
    json_end_object(rank);
}

static void lend_report_rank(struct json_writer *rank)
{
    struct lender_stats lender = lender_stats();
    struct team_stats team = team_stats();

    json_begin_object(rank, "lending");
    json_write_integer(rank, "cpus", cpu_count);
    if (team.threads > 0) {
        json_write_integer(rank, "threads", team.threads);
        json_write_bool(rank, "widened", team.widened);
    }
    json_write_integer(rank, "regions", (int64_t)team.regions);
    json_write_number(rank, "spare_cost_s", (double)team.cost_ns / 1e9);
    json_write_number(rank, "borrowed_s", (double)borrowed_ns / 1e9);
    json_write_integer(rank, "loans", (int64_t)lender.loans);
    json_write_number(rank, "lent_s", (double)lender.lent_ns / 1e9);
    json_write_number(rank, "used_s", (double)lender.used_ns / 1e9);
    record_obstacle(rank, "not_lending", lender.obstacle);
    record_obstacle(rank, "not_borrowing", team.obstacle);
    json_end_object(rank);
}

const struct action action_lend = {
    .start = lend_start,
    .wait_begin = lend_wait_begin,
    .wait_end = lend_wait_end,
    .idle = lend_idle,
    .poll_loop = lend_poll_loop,
    .stop = lend_stop,
    .report_rank = lend_report_rank,
};
