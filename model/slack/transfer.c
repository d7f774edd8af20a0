#include "model/slack/transfer.h"

#include <math.h>

#include "common/util/array.h"

#define NOISE_FACTOR 2.0    /* over the cost, within which an episode has not waited */
#define QUICK_SHARE 0.1     /* the quickest episodes, which do not set the cost */
#define CLUSTER_RATES 3     /* the width of the cluster that does */
#define RANK_SPREAD 1.25    /* between the costs of ranks on one node */
#define NETWORK_FACTOR 4.0  /* between those and the costs of ranks that use the network */
#define EPISODES_TO_SHARE 3 /* one or two may be luck */
#define REFIT_EVERY 16

int episode_class(const struct episode *episode)
{
    if (episode->bytes < TRANSFER_MIN_BYTES)
        return -1;
    int octave = 63 - __builtin_clzll(episode->bytes / TRANSFER_MIN_BYTES);
    return (int)episode->style * TRANSFER_SIZES + MIN(octave, TRANSFER_SIZES - 1);
}

uint64_t episode_add_time(struct episode *episode, const struct transfer_model *model,
                          uint64_t ticks)
{
    episode->ticks += ticks;
    int index = episode_class(episode);
    if (index < 0)
        return 0;
    const struct transfer_class *class = &model->classes[index];
    double cost = class->episodes > 0 ? class->cost : model->max_cost;
    double bytes = (double)episode->bytes;
    double earlier = (double)episode->transfer_ticks;
    uint64_t part = ticks;
    if (earlier + (double)ticks > bytes * MIN(NOISE_FACTOR * cost, model->max_cost))
        part = (uint64_t)MAX(0, bytes * cost - earlier);
    episode->transfer_ticks += part;
    return part;
}

static int rate_index(double rate, double max_cost)
{
    int index = 0;
    double edge = max_cost / M_SQRT2;
    while (rate < edge && index < TRANSFER_RATES - 1) {
        edge /= M_SQRT2;
        index++;
    }
    return index;
}

/* Skipping the very quickest episodes leaves out transfers that overlapped with computation. */
static double cluster_cost(const struct transfer_class *class)
{
    int quickest = TRANSFER_RATES - 1;
    double passed = class->rates[quickest].count;
    while (quickest > 0 && passed < QUICK_SHARE * (double)class->episodes)
        passed += class->rates[--quickest].count;
    double count = 0, sum = 0;
    for (int i = quickest; i >= 0 && i > quickest - CLUSTER_RATES; i--) {
        count += class->rates[i].count;
        sum += class->rates[i].sum;
    }
    return sum / count;
}

void episode_close(struct episode *episode, struct transfer_model *model)
{
    int index = episode_class(episode);
    if (index >= 0) {
        struct transfer_class *class = &model->classes[index];
        double rate = MIN((double)episode->ticks / (double)episode->bytes, model->max_cost);
        int slot = rate_index(rate, model->max_cost);
        class->rates[slot].count++;
        class->rates[slot].sum += rate;
        class->bytes += (double)episode->bytes;
        class->transfer_ticks += (double)episode->transfer_ticks;
        if (++class->episodes < REFIT_EVERY || class->episodes % REFIT_EVERY == 0)
            class->cost = cluster_cost(class);
    }
    *episode = (struct episode){0};
}

double transfer_known_cost(const struct transfer_model *model, int class_index)
{
    const struct transfer_class *class = &model->classes[class_index];
    return class->episodes >= EPISODES_TO_SHARE ? class->cost : INFINITY;
}

double transfer_excess(const struct transfer_model *model, int class_index, double lowest_cost,
                       bool one_node)
{
    const struct transfer_class *class = &model->classes[class_index];
    double plausible_cost = one_node ? lowest_cost : NETWORK_FACTOR * lowest_cost;
    if (class->transfer_ticks == 0 || class->cost <= RANK_SPREAD * plausible_cost)
        return 0;
    return MAX(0, 1 - plausible_cost * class->bytes / class->transfer_ticks);
}
