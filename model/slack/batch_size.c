#include "model/slack/batch_size.h"

#include "common/util/array.h"

#define BATCH_S 0.05
#define BATCH_PER_EXCHANGE 2000 /* a batch lasts this many times as long as comparing it */
/* A burst of quick calls must not make a batch that lasts for minutes once they slow down. */
#define LARGEST_GROWTH 4

unsigned batch_size_next(unsigned size, const struct batch_pace *pace)
{
    if (pace->entries == 0)
        return size;
    double wanted_s = MAX(BATCH_S, BATCH_PER_EXCHANGE * (double)pace->exchange_s);
    double fitting = pace->entries * wanted_s / MAX(pace->batch_s, 1e-9);
    if (fitting > size / 2.0 && fitting < 2.0 * size)
        return size;
    return (unsigned)MAX(1, MIN(fitting, MIN(LARGEST_GROWTH * size, BATCH_SIZE_LIMIT)));
}
