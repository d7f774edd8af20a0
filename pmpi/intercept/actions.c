#include "pmpi/intercept/actions.h"

#include <stddef.h>

#include "common/util/array.h"
#include "pmpi/core/hooks.h"

extern const struct action action_summary, action_criticality, action_dvfs, action_lend,
    action_sleep, action_energy, action_balancer, action_marks, action_heartbeat;

/* criticality comes before dvfs and lend, which use its phase tracker and its verdict: it must
 * have started first, and must see each wait first.
 *
 * In an idle loop, dvfs comes first because it never blocks. lend comes before sleep, so that a
 * rank sleeps on its own only if no other rank can use its cores. */
const struct action *const all_actions[] = {
    &action_summary, &action_criticality, &action_dvfs,  &action_lend,      &action_sleep,
    &action_energy,  &action_balancer,    &action_marks, &action_heartbeat, NULL,
};
_Static_assert(ARRAY_LENGTH(all_actions) <= ACTION_LIMIT + 1, "raise ACTION_LIMIT");
