#include "pmpi/core/rank_state.h"

static struct heartbeat_slot private_heartbeat;

struct rank_state rank_state = {.heartbeat = &private_heartbeat,
                                .tracker_lock = PTHREAD_MUTEX_INITIALIZER};
