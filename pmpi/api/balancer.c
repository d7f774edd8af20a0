/* weft_rebalance() and the other balancer functions, and their statistics in the report. */
#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#include "model/balance/shares.h"
#include "pmpi/api/public.h"
#include "pmpi/core/action.h"
#include "pmpi/core/comm.h"
#include "pmpi/core/thread.h"

/* Summed along with the model's terms. */
enum {
    TERM_INVALID = SHARE_TERMS,
    TERMS
};

struct weft_balancer {
    uintptr_t comm;
    struct rate_estimate rate;
    double first_share; /* NAN until there has been work */
    uint64_t start_ticks;
    uint64_t start_mpi_ticks;
};

/* Over all of this rank's balancers. */
static struct {
    pthread_mutex_t lock;
    int64_t steps, moves;
    double busy_s;
    double unbalanced_s; /* what busy_s would be if every share had stayed as it began */
    double first_share, share;
} stats = {.lock = PTHREAD_MUTEX_INITIALIZER};

struct weft_balancer *weft_balancer_create_handle(uintptr_t comm)
{
    struct weft_balancer *balancer = calloc(1, sizeof(*balancer));

    if (!balancer)
        return NULL;
    balancer->comm = comm;
    balancer->first_share = NAN;
    weft_balancer_restart(balancer);
    return balancer;
}

void weft_balancer_destroy(struct weft_balancer *balancer)
{
    free(balancer);
}

void weft_balancer_restart(struct weft_balancer *balancer)
{
    if (!balancer)
        return;
    balancer->start_ticks = clock_ticks();
    balancer->start_mpi_ticks = self.mpi_ticks;
}

/* 0 if it is not known. */
static double busy_seconds(const struct weft_balancer *balancer)
{
    uint64_t in_mpi = self.mpi_ticks - balancer->start_mpi_ticks;
    uint64_t elapsed = clock_ticks() - balancer->start_ticks;

    return world.start_ticks > 0 && elapsed > in_mpi ? clock_seconds(elapsed - in_mpi) : 0;
}

static void record_step(struct weft_balancer *balancer, double busy_s, double share, bool move)
{
    if (isnan(balancer->first_share))
        balancer->first_share = share;

    pthread_mutex_lock(&stats.lock);
    stats.steps++;
    stats.moves += move;
    stats.busy_s += busy_s;
    stats.unbalanced_s += share > 0 ? busy_s * balancer->first_share / share : busy_s;
    stats.first_share = balancer->first_share;
    stats.share = share;
    pthread_mutex_unlock(&stats.lock);
}

static enum weft_advice advise(struct weft_balancer *balancer, double work, double *share)
{
    double busy_s = busy_seconds(balancer);
    double sums[TERMS] = {0};

    if (isfinite(work) && work >= 0 && share) {
        rate_estimate_add(&balancer->rate, work, busy_s);
        share_terms(&balancer->rate, work, sums);
    } else {
        sums[TERM_INVALID] = 1;
    }
    if (communicator_allreduce(balancer->comm, sums, TERMS, WORLD_SUM) < 0 ||
        sums[TERM_INVALID] > 0 || !share)
        return WEFT_ERROR;

    /* A count is exact, so the ranks agree even if their sums differ in the last digit. */
    double votes = share_is_excessive(&balancer->rate, work, sums);
    if (communicator_allreduce(balancer->comm, &votes, 1, WORLD_SUM) < 0)
        return WEFT_ERROR;
    if (sums[SHARE_WORK] == 0) {
        *share = 0;
        return WEFT_KEEP;
    }

    double held = work / sums[SHARE_WORK];
    record_step(balancer, busy_s, held, votes > 0);
    if (votes > 0)
        rate_estimate_expect_move(&balancer->rate);
    *share = votes > 0 ? share_due(&balancer->rate, sums) : held;
    return votes > 0 ? WEFT_MOVE : WEFT_KEEP;
}

enum weft_advice weft_rebalance(struct weft_balancer *balancer, double work, double *share)
{
    enum weft_advice advice = balancer ? advise(balancer, work, share) : WEFT_ERROR;

    weft_balancer_restart(balancer);
    return advice;
}

static void balancer_report_rank(struct json_writer *rank)
{
    if (stats.steps == 0)
        return;
    json_begin_object(rank, "repartitioning");
    json_write_integer(rank, "steps", stats.steps);
    json_write_integer(rank, "moves", stats.moves);
    json_write_number(rank, "first_share", stats.first_share);
    json_write_number(rank, "share", stats.share);
    json_write_number(rank, "busy_s", stats.busy_s);
    json_write_number(rank, "unbalanced_s", stats.unbalanced_s);
    json_end_object(rank);
}

const struct action action_balancer = {.report_rank = balancer_report_rank};
