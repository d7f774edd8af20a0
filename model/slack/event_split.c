#include "model/slack/event_split.h"

#include "common/util/array.h"

#define SAMPLE_SHARE 0.9

bool event_span_is_sample(const struct event_span *span)
{
    return span->in_long_waits > 0 &&
           (double)span->in_long_waits >= SAMPLE_SHARE * (double)span->length;
}

void event_split_add(struct event_split *split, const struct event_span *span, uint64_t events)
{
    double length = (double)span->length, in_mpi = MIN((double)span->in_mpi, length);
    double in_waits = 0, wait_events = 0;
    if (event_span_is_sample(span)) {
        split->sampled_events += (double)events;
        split->sampled_length += length;
    } else if (split->sampled_length > 0) {
        in_waits = MIN((double)span->in_long_waits, in_mpi);
        wait_events = MIN(in_waits * split->sampled_events / split->sampled_length, (double)events);
    }
    double share = length > in_waits ? (in_mpi - in_waits) / (length - in_waits) : 0;
    uint64_t mpi_events = (uint64_t)(wait_events + share * ((double)events - wait_events) + 0.5);
    mpi_events = MIN(mpi_events, events);
    split->in_mpi += mpi_events;
    split->in_compute += events - mpi_events;
}
