/* Whether some replays of one trace show that striping would pay, and why. */
#ifndef WEFT_MODEL_REPLAY_VERDICT_H
#define WEFT_MODEL_REPLAY_VERDICT_H

#include "model/replay/replay.h"

enum replay_reason {
    /* The replays cannot tell. */
    REPLAY_FEW_JOBS,
    /* Striping gains, or loses, in every replay. */
    REPLAY_FASTER,
    REPLAY_SLOWER,
    /* There is no clear gain. */
    REPLAY_SMALL_JOBS, /* nearly all the work is in jobs that are never striped */
    REPLAY_SOMETIMES_FASTER,
    REPLAY_FEW_STRIPED,
    REPLAY_SMALL_GAIN
};

struct replay_verdict {
    enum replay_reason reason;
    bool by_makespan;      /* the cluster is overloaded, so waiting times mean little */
    double best, worst;    /* that or the mean turnaround, against compact */
    double eligible_share; /* of the work, in jobs that may be striped */
    double striped_share;  /* of the jobs, on average */
};

/* `count` is at least 1. */
struct replay_verdict replay_judge(const struct replay_setup *setup,
                                   const struct replay_metrics *compact,
                                   const struct replay_metrics *replays, int count);

#endif
