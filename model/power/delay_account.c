#include "model/power/delay_account.h"

#include "common/util/array.h"

#define SLOT_SHIFT 21
#define ALL_SLOTS_NS ((int64_t)DELAY_SLOTS << SLOT_SHIFT)

void delay_charge(struct delay_account *account, int64_t release_ns, int64_t late_ns)
{
    account->waits++;
    if (late_ns <= 0)
        return;
    int64_t charged_ns = releases_post(&account->node->recent, release_ns, late_ns);
    account->node->total_ns += MAX(late_ns - charged_ns, 0);
    uint64_t since_ns = (uint64_t)(release_ns - account->since_ns);
    _Atomic uint16_t *slot = &account->slots_us[(since_ns >> SLOT_SHIFT) % DELAY_SLOTS];
    *slot = (uint16_t)MIN(*slot + late_ns / 1000, UINT16_MAX);
}

/* How many delays of different nodes may have fallen into one slot. */
static int64_t factor_at(const struct delay_account *account, int64_t now_ns)
{
    int64_t rounds = 1 + (now_ns - account->since_ns) / ALL_SLOTS_NS, waits = account->waits;
    return MAX(MIN(MIN(rounds, waits), account->nodes), 1);
}

int64_t delay_total_ns(const struct delay_account *account, int64_t now_ns)
{
    return account->settled_ns +
           (account->node->total_ns - account->node_settled_ns) * factor_at(account, now_ns);
}

struct delay_batch delay_begin_comparison(struct delay_account *account, int64_t now_ns,
                                          struct delay_slots *own)
{
    int64_t node_ns = account->node->total_ns, factor = factor_at(account, now_ns);
    struct delay_batch batch = {
        (node_ns - atomic_exchange(&account->node_settled_ns, node_ns)) * factor, factor};
    account->settled_ns += batch.counted_ns;
    account->since_ns = now_ns;
    account->waits = 0;
    for (int i = 0; i < DELAY_SLOTS; i++)
        own->us[i] = atomic_exchange(&account->slots_us[i], 0);
    return batch;
}

void delay_slots_merge(struct delay_slots *into, const struct delay_slots *other)
{
    for (int i = 0; i < DELAY_SLOTS; i++)
        into->us[i] = MAX(into->us[i], other->us[i]);
}

void delay_end_comparison(struct delay_account *account, struct delay_batch batch,
                          const struct delay_slots *merged)
{
    int64_t sum_ns = 0;
    for (int i = 0; i < DELAY_SLOTS; i++)
        sum_ns += (int64_t)merged->us[i] * 1000;
    account->settled_ns += MAX(sum_ns * batch.factor - batch.counted_ns, 0);
}
