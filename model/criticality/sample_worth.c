#include "model/criticality/sample_worth.h"

#define MEMORY 32
#define USELESS_SHARE_LIMIT 0.75
/* Beyond the limit, samples are this far apart. They still show when they become useful again. */
#define RARE_INTERVAL_NS 100000000

void sample_worth_record(struct sample_worth *worth, const struct forecast *forecast,
                         enum verdict label)
{
    if (label != VERDICT_UNSURE && forecast->verdict == label && forecast->first_verdict != label)
        worth->useless_share -= 1.0 / MEMORY;
}

bool sample_worth_allows(struct sample_worth *worth, int64_t now_ns)
{
    if (worth->useless_share > USELESS_SHARE_LIMIT && now_ns - worth->last_ns < RARE_INTERVAL_NS)
        return false;
    worth->last_ns = now_ns;
    worth->useless_share += (1 - worth->useless_share) / MEMORY; /* until shown otherwise */
    return true;
}
