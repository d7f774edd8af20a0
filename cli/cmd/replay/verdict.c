#include "cli/cmd/replay/verdict.h"

#include <math.h>

struct verdict_words verdict_words(const struct replay_verdict *verdict)
{
    struct verdict_words words = {.name = "no clear gain"};
    char change[128];
    const char *measure =
        verdict->by_makespan ? "the time to finish all jobs" : "the mean turnaround";
    double best = 100 * (verdict->best - 1), worst = 100 * (verdict->worst - 1);
    if (fabs(worst - best) < 0.05)
        snprintf(change, sizeof change, "%s changes by %+.1f%%", measure, best);
    else
        snprintf(change, sizeof change, "%s changes by %+.1f%% to %+.1f%%", measure, best, worst);

#define SAY(...) snprintf(words.reason, sizeof words.reason, __VA_ARGS__)
    switch (verdict->reason) {
    case REPLAY_FEW_JOBS:
        words.name = "unknown";
        SAY("there are too few jobs to judge");
        break;
    case REPLAY_FASTER:
        words.name = "gain";
        SAY("%s, with %.0f%% of the jobs on lanes", change, 100 * verdict->striped_share);
        break;
    case REPLAY_SLOWER:
        words.name = "loss";
        SAY("%s, because slower pairs and idle lanes cost more than lanes gain", change);
        break;
    case REPLAY_SMALL_JOBS:
        SAY("only %.0f%% of the work is in jobs that can be striped; the rest are too small, or "
            "need "
            "over half of the cluster",
            100 * verdict->eligible_share);
        break;
    case REPLAY_SOMETIMES_FASTER:
        SAY("%s, depending on which of the jobs gain from a lane", change);
        break;
    case REPLAY_FEW_STRIPED:
        SAY("only %.0f%% of the jobs get lanes, because few are expected to gain or find twice "
            "their "
            "nodes free, so %s",
            100 * verdict->striped_share, change);
        break;
    case REPLAY_SMALL_GAIN:
        SAY("%s; the pairs gain about as much as idle lanes cost", change);
    }
    return words;
}

void verdict_put(json_object *object, const struct replay_verdict *verdict)
{
    struct verdict_words words = verdict_words(verdict);
    json_put_text(object, "verdict", words.name);
    json_put_text(object, "reason", words.reason);
}
