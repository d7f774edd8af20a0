/* What the scheduler knows under each policy. Only the oracle is shown the table. */
#ifndef WEFT_MODEL_REPLAY_MIND_H
#define WEFT_MODEL_REPLAY_MIND_H

#include "model/replay/replay.h"

struct mind;

struct mind *mind_create(const struct replay_setup *setup);
void mind_destroy(struct mind *mind);

struct adviser mind_adviser(const struct mind *mind);
const struct pairing_policy *mind_policy(const struct mind *mind);
const struct profiles *mind_profiles(const struct mind *mind);

/* The application of a job of the trace. Its `program` is its row in the table. */
struct application mind_application(const struct mind *mind, int job);

/* Shows it a finished job. `exposure` is NULL for a compact one. */
void mind_observe(struct mind *mind, int job, double took_s, const struct exposure *exposure);

#endif
