#include "pmpi/core/delay.h"

#include "common/util/array.h"
#include "common/util/clock.h"
#include "pmpi/core/comm.h"
#include "pmpi/core/node_shm.h"
#include "pmpi/core/world.h"

static struct node_delay private_delay;
static struct delay_account account;

struct delay_account *delay_start(void)
{
    if (account.node)
        return &account;
    double nodes = world.local_rank == 0;
    if (world.agreed)
        world_allreduce(&nodes, 1, WORLD_SUM);
    else
        nodes = howmany(world.size, MAX(world.local_size, 1));
    struct node_delay *shared = node_shm_map("delay", sizeof *shared);
    account.node = shared ? shared : &private_delay;
    account.nodes = MAX((int)nodes, 1);
    account.since_ns = clock_monotonic_ns();
    return &account;
}

struct delay_account *delay_between_nodes(void)
{
    return account.nodes > 1 ? &account : NULL;
}
