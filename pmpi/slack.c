#include "pmpi/slack.h"

#include "common/util/array.h"
#include "pmpi/abi.h"
#include "pmpi/lock.h"

#define BRIEF_S 2e-6
#define BRIEF_TRIVIAL_CALLS 256
#define SLOWEST_BYTES_PER_S 200e6

uint64_t brief_ticks;

static struct transfer_model model;
static struct timeline slack_over_time, grants_over_time;
static uint64_t total_slack_ticks;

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
    model.dearest = (double)clock_ticks_in(1) / SLOWEST_BYTES_PER_S;
    slack_over_time.step = grants_over_time.step = clock_ticks_in(TIMELINE_STEP_S);
}

static uint64_t since_start(uint64_t ticks)
{
    return ticks > world.start_ticks ? ticks - world.start_ticks : 0;
}

/* A rank waits first, and transfers when its peer has come. */
static void book_slack(struct site *site, uint64_t start_ticks, uint64_t ticks)
{
    if (ticks == 0)
        return;
    site->slack_ticks += ticks;
    total_slack_ticks += ticks;
    timeline_add(&slack_over_time, since_start(start_ticks), ticks);
}

static void book_grant(const struct timing *timing, const struct episode *episode, uint64_t ticks)
{
    struct site *site = timing->site;
    site->granted_ticks += ticks;
    if (ticks > site->largest_grant_ticks) {
        site->largest_grant_ticks = ticks;
        site->largest_grant_class = episode_class(episode);
    }
    timeline_add(&grants_over_time, since_start(timing->start_ticks), ticks);
}

/* What neither the bytes nor latency explain. */
static uint64_t unexplained(uint64_t ticks, uint64_t granted_ticks)
{
    uint64_t explained = MAX(granted_ticks, brief_ticks / 2);
    return ticks < brief_ticks ? 0 : ticks - explained;
}

uint64_t slack_of_message(struct traffic *traffic, const struct timing *timing, bool in_vain)
{
    uint64_t slack = 0;
    books_lock();
    if (traffic_begins_episode(traffic, timing->site->call))
        episode_close(&traffic->episode, &model);
    traffic_join(traffic, timing->site->call, timing->bytes, in_vain);
    uint64_t granted = episode_spend(&traffic->episode, &model, timing->ticks);
    if (timing->site->call->kind != KIND_POST && (in_vain || timing->ticks >= brief_ticks)) {
        slack = in_vain ? timing->ticks - granted : unexplained(timing->ticks, granted);
        book_slack(timing->site, timing->start_ticks, slack);
        if (granted > 0)
            book_grant(timing, &traffic->episode, granted);
    }
    books_unlock();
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
    books_lock();
    uint64_t granted = episode_spend(&episode, &model, timing->ticks);
    uint64_t slack = unexplained(timing->ticks, granted);
    book_slack(timing->site, timing->start_ticks, slack);
    if (granted > 0 && !provisional)
        book_grant(timing, &episode, granted);
    episode_close(&episode, &model);
    books_unlock();
    return slack;
}

void slack_settle(struct site *site, const struct settled *collective, uint64_t estimate_ticks,
                  bool was_last)
{
    books_lock();
    book_slack(site, collective->start_ticks, collective->slack_ticks);
    site->slack_ticks -= estimate_ticks;
    total_slack_ticks -= estimate_ticks;
    timeline_remove(&slack_over_time, since_start(collective->start_ticks), estimate_ticks);

    site->measured_slack_ticks += collective->slack_ticks;
    site->imbalance_ticks += collective->imbalance_ticks;
    site->compared++;
    site->last += was_last;
    books_unlock();
}

/* Turns the same share of every cell's grants into slack. */
static void reclaim_in_timeline(double share)
{
    uint64_t end = since_start(clock_ticks());
    timeline_cover(&slack_over_time, end);
    timeline_cover(&grants_over_time, end);
    for (int i = 0; i < TIMELINE_CELLS; i++)
        slack_over_time.cells[i] += (int64_t)(share * (double)grants_over_time.cells[i]);
}

static void reclaim_excess(const double lowest_offers[TRANSFER_CLASSES])
{
    uint64_t granted = 0, reclaimed = 0;
    for (unsigned i = 0; i < site_count(); i++) {
        struct site *site = &site_table[i];
        int class = site->largest_grant_class;
        double excess =
            transfer_excess(&model, class, lowest_offers[class], world.local_size == world.size);
        uint64_t ticks = (uint64_t)(excess * (double)site->granted_ticks);
        site->slack_ticks += ticks;
        granted += site->granted_ticks;
        reclaimed += ticks;
    }
    total_slack_ticks += reclaimed;
    if (reclaimed > 0)
        reclaim_in_timeline((double)reclaimed / (double)granted);
}

void slack_finish(struct traffic *traffic)
{
    double offers[TRANSFER_CLASSES];
    books_lock();
    episode_close(&traffic->episode, &model);
    for (int i = 0; i < TRANSFER_CLASSES; i++)
        offers[i] = transfer_offer(&model, i);
    books_unlock();

    if (world_allreduce(offers, TRANSFER_CLASSES, WORLD_MIN) < 0)
        return;
    books_lock();
    reclaim_excess(offers);
    books_unlock();
}

struct timeline slack_timeline(void)
{
    return slack_over_time;
}

uint64_t rank_slack_ticks(void)
{
    return total_slack_ticks;
}
