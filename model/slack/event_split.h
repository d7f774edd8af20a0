/* Divides the events of a counter between computation and MPI, from few readings.
 *
 * A long wait has a rate of events of its own: a polling loop misses no cache, for example. So now
 * and then a wait is sampled, with a reading at each end. Other long waits are taken to have the
 * rate of the sampled ones, and the remaining events are divided in proportion to time.
 */
#ifndef WEFT_MODEL_SLACK_EVENT_SPLIT_H
#define WEFT_MODEL_SLACK_EVENT_SPLIT_H

#include <stdbool.h>
#include <stdint.h>

/* The time between two readings, in any unit. */
struct event_span {
    uint64_t length;
    uint64_t in_mpi;
    uint64_t in_long_waits; /* a part of `in_mpi` */
};

/* All zero is the start. */
struct event_split {
    uint64_t in_compute, in_mpi;
    double sampled_events, sampled_length;
};

/* Whether the span is nearly all long waits, and so gives their rate. */
bool event_span_is_sample(const struct event_span *span);

void event_split_add(struct event_split *split, const struct event_span *span, uint64_t events);

#endif
