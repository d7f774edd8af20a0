/* Separates data transfer from slack, using one rank's own timings.
 *
 * The calls that move one batch of messages (say Irecv, Send, Wait) form an episode. Each class of
 * episode, by style and size, has a cost in ticks per byte: the mean of the cluster of its quickest
 * episodes. An episode that takes up to twice its cost is all transfer. One that takes longer has
 * waited, and all time beyond its cost is slack.
 *
 * A rank that always waits learns too high a cost. transfer_excess() corrects that with the costs
 * of other ranks.
 */
#ifndef WEFT_MODEL_SLACK_TRANSFER_H
#define WEFT_MODEL_SLACK_TRANSFER_H

#include <stdbool.h>
#include <stdint.h>

/* Smaller episodes cost only latency. */
#define TRANSFER_MIN_BYTES 2048

enum transfer_style {
    TRANSFER_ONE_WAY,
    TRANSFER_EXCHANGE,
    TRANSFER_POSTED,
    TRANSFER_REDUCTION,
    TRANSFER_COLLECTIVE,
    TRANSFER_STYLES
};

enum {
    TRANSFER_SIZES = 22, /* octaves */
    TRANSFER_CLASSES = TRANSFER_STYLES * TRANSFER_SIZES,
    TRANSFER_RATES = 28 /* half octaves, down from `max_cost` */
};

struct transfer_class {
    uint64_t episodes;
    double cost;
    double bytes;
    double transfer_ticks;
    struct {
        double count;
        double sum;
    } rates[TRANSFER_RATES];
};

/* Set `max_cost`, and leave the rest zero. */
struct transfer_model {
    double max_cost; /* in ticks per byte; no transfer is assumed to be slower */
    struct transfer_class classes[TRANSFER_CLASSES];
};

/* All zero is an empty one. */
struct episode {
    enum transfer_style style;
    uint64_t bytes;
    uint64_t ticks;
    uint64_t transfer_ticks;
};

/* The episode's class, or -1 if it is below TRANSFER_MIN_BYTES. */
int episode_class(const struct episode *episode);

/* Adds a call's time to the episode, and returns the part that counts as transfer. */
uint64_t episode_add_time(struct episode *episode, const struct transfer_model *model,
                          uint64_t ticks);

/* Learns from the episode, and empties it. */
void episode_close(struct episode *episode, struct transfer_model *model);

/* The cost that other ranks may rely on, or infinity if there were too few episodes. */
double transfer_known_cost(const struct transfer_model *model, int class_index);

/* The share of a class's transfer time that was really slack, given the lowest cost on any rank.
 * Across nodes, true costs differ more, so less is corrected. */
double transfer_excess(const struct transfer_model *model, int class_index, double lowest_cost,
                       bool one_node);

#endif
