#include "pmpi/measure/slack.h"

#include "common/util/array.h"
#include "pmpi/core/clock.h"
#include "pmpi/core/comm.h"
#include "pmpi/core/rank_state.h"
#include "pmpi/measure/lock.h"
#include "pmpi/measure/traffic.h"

#define BRIEF_S 2e-6
#define BRIEF_TRIVIAL_CALLS 256
#define SLOWEST_BYTES_PER_S 200e6

uint64_t brief_ticks;
struct slack_cell slack_cell;

static struct transfer_model model;
static struct timeline slack_over_time, transfer_over_time;

/* On a slow or emulated processor, "brief" must grow with the cost of entering MPI at all. */
static uint64_t trivial_calls_ticks(void)
{
    uint64_t least = UINT64_MAX;
    for (int attempt = 0; attempt < 3; attempt++) {
        int ignored;
        uint64_t start = clock_ticks();
        for (int i = 0; i < BRIEF_TRIVIAL_CALLS; i++)
            mpi.Initialized(&ignored);
        uint64_t ticks = clock_ticks() - start;
        least = MIN(least, ticks);
    }
    return least;
}

void slack_start(void)
{
    uint64_t trivial_ticks = trivial_calls_ticks();
    brief_ticks = MAX(clock_ticks_in(BRIEF_S), trivial_ticks);
    model.max_cost = (double)clock_ticks_in(1) / SLOWEST_BYTES_PER_S;
    slack_over_time.step = transfer_over_time.step = clock_ticks_in(TIMELINE_STEP_S);
}

static uint64_t since_start(uint64_t ticks)
{
    return ticks > world.start_ticks ? ticks - world.start_ticks : 0;
}

void slack_timeline_replace(uint64_t start_ticks, uint64_t old_ticks, uint64_t ticks)
{
    uint64_t start = since_start(start_ticks);
    timeline_add(&slack_over_time, start, ticks);
    timeline_remove(&slack_over_time, start, old_ticks);

    uint64_t step = slack_over_time.step, cell = (start + MAX(old_ticks, ticks)) / step;
    uint64_t from_ticks = world.start_ticks + cell * step;
    slack_cell = (struct slack_cell){from_ticks, from_ticks + step, &slack_over_time.cells[cell]};
}

static void add_slack(struct site *site, uint64_t start_ticks, uint64_t ticks)
{
    if (ticks > 0)
        slack_replace(site, start_ticks, 0, ticks);
}

static void add_transfer(const struct timing *timing, const struct episode *episode, uint64_t ticks)
{
    struct site *site = timing->site;
    site->transfer_ticks += ticks;
    if (ticks > site->largest_transfer_ticks) {
        site->largest_transfer_ticks = ticks;
        site->largest_transfer_class = episode_class(episode);
    }
    timeline_add(&transfer_over_time, since_start(timing->start_ticks), ticks);
}

/* The time that neither transfer nor latency explains. */
static uint64_t unexplained(uint64_t ticks, uint64_t transfer_ticks)
{
    uint64_t explained = MAX(transfer_ticks, brief_ticks / 2);
    return ticks < brief_ticks ? 0 : ticks - explained;
}

uint64_t slack_of_message(struct traffic *traffic, const struct timing *timing, bool empty_poll)
{
    uint64_t slack = 0;
    measure_lock();
    if (traffic_begins_episode(traffic, timing->site->call))
        episode_close(&traffic->episode, &model);
    traffic_join(traffic, timing->site->call, timing->bytes, empty_poll);
    uint64_t transfer_ticks = episode_add_time(&traffic->episode, &model, timing->ticks);
    if (timing->site->call->kind != KIND_POST && (empty_poll || timing->ticks >= brief_ticks)) {
        slack = empty_poll ? timing->ticks - transfer_ticks
                           : unexplained(timing->ticks, transfer_ticks);
        add_slack(timing->site, timing->start_ticks, slack);
        if (transfer_ticks > 0)
            add_transfer(timing, &traffic->episode, transfer_ticks);
    }
    measure_unlock();
    return slack;
}

uint64_t slack_of_collective(const struct timing *timing, bool provisional)
{
    const struct call *call = timing->site->call;
    bool copies_only = call->shape != SHAPE_BLOCK || call == &call_table[CALL_Bcast] ||
                       call == &call_table[CALL_Bcast_c];
    struct episode episode = {
        .style = copies_only ? TRANSFER_COLLECTIVE : TRANSFER_REDUCTION,
        .bytes = timing->bytes,
    };
    measure_lock();
    uint64_t transfer_ticks = episode_add_time(&episode, &model, timing->ticks);
    uint64_t slack = unexplained(timing->ticks, transfer_ticks);
    add_slack(timing->site, timing->start_ticks, slack);
    if (transfer_ticks > 0 && !provisional)
        add_transfer(timing, &episode, transfer_ticks);
    episode_close(&episode, &model);
    measure_unlock();
    return slack;
}

/* Turns the same share of every cell's transfer time into slack. */
static void correct_timeline(double share)
{
    uint64_t end = since_start(clock_ticks());
    slack_cell = (struct slack_cell){0};
    timeline_cover(&slack_over_time, end);
    timeline_cover(&transfer_over_time, end);
    for (int i = 0; i < TIMELINE_CELLS; i++)
        slack_over_time.cells[i] += (int64_t)(share * (double)transfer_over_time.cells[i]);
}

static void correct_excess(const double lowest_costs[TRANSFER_CLASSES])
{
    uint64_t transfer_ticks = 0, corrected = 0;
    for (unsigned i = 0; i < site_count(); i++) {
        struct site *site = &site_table[i];
        int class = site->largest_transfer_class;
        double excess =
            transfer_excess(&model, class, lowest_costs[class], world.local_size == world.size);
        uint64_t ticks = (uint64_t)(excess * (double)site->transfer_ticks);
        site->slack_ticks += ticks;
        transfer_ticks += site->transfer_ticks;
        corrected += ticks;
    }
    rank_state.slack_ticks += corrected;
    if (corrected > 0)
        correct_timeline((double)corrected / (double)transfer_ticks);
}

void slack_finish(struct traffic *traffic)
{
    double costs[TRANSFER_CLASSES];
    measure_lock();
    episode_close(&traffic->episode, &model);
    for (int i = 0; i < TRANSFER_CLASSES; i++)
        costs[i] = transfer_known_cost(&model, i);
    measure_unlock();

    if (world_allreduce(costs, TRANSFER_CLASSES, WORLD_MIN) < 0)
        return;
    measure_lock();
    correct_excess(costs);
    measure_unlock();
}

struct timeline slack_timeline(void)
{
    return slack_over_time;
}
