#include "pmpi/core/world.h"

/* A process prints its own warnings until it is known to be one rank of many. */
struct world world = {.local_rank = -1, .agreement = "none", .is_leader = true};
