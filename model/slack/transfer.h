/* Tells transfer from slack, with one rank's own timings.
 *
 * The calls that move one batch of messages (say Irecv, Send, Wait) form an episode. Each class of
 * episode, by style and size, has a price in ticks a byte: the mean of the cluster of its quickest
 * episodes. An episode may take up to twice its price and be all transfer. One that takes longer
 * has waited, and all beyond its price is slack.
 *
 * A rank that always waits learns too high a price. Only other ranks can tell it so, through
 * transfer_excess().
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
    TRANSFER_RATES = 28 /* half octaves, down from the dearest */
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

/* Set `dearest`, and leave the rest zero. */
struct transfer_model {
    double max_cost; /* ticks a byte that no transfer is believed to exceed */
    struct transfer_class classes[TRANSFER_CLASSES];
};

/* All zero is an empty one. */
struct episode {
    enum transfer_style style;
    uint64_t bytes;
    uint64_t ticks;
    uint64_t transfer_ticks;
};

/* The episode's class, or -1 if it is too small to have a price. */
int episode_class(const struct episode *episode);

/* Counts a call's time towards the episode, and returns the part that its bytes account for. */
uint64_t episode_add_time(struct episode *episode, const struct transfer_model *model,
                          uint64_t ticks);

/* Learns from the episode, and empties it. */
void episode_close(struct episode *episode, struct transfer_model *model);

/* The price that other ranks may rely on, or infinity if there were too few episodes. */
double transfer_known_cost(const struct transfer_model *model, int class_index);

/* The share of a class's granted time that was really slack, given the lowest offer of any rank.
 * Across nodes, honest prices differ more. */
double transfer_excess(const struct transfer_model *model, int class_index, double lowest_cost,
                       bool one_node);

#endif
