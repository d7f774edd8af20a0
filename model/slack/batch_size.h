/* Chooses how many collectives the members of a communicator log before they compare their times.
 */
#ifndef WEFT_MODEL_SLACK_BATCH_SIZE_H
#define WEFT_MODEL_SLACK_BATCH_SIZE_H

#define BATCH_SIZE_LIMIT 1024

/* An earlier batch. The times are the longest on any member, so all members choose alike. */
struct batch_pace {
    unsigned entries; /* 0 if there was none */
    float batch_s;
    float exchange_s; /* spent on comparing the batch before it */
};

/* From 1 to BATCH_SIZE_LIMIT. `size` is that of the last batch. */
unsigned batch_size_next(unsigned size, const struct batch_pace *pace);

#endif
