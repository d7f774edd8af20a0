/* The scheduler's predictions under each policy. Only the oracle reads the speed-up table. */
#ifndef WEFT_MODEL_REPLAY_PREDICTOR_H
#define WEFT_MODEL_REPLAY_PREDICTOR_H

#include "model/replay/replay.h"

struct predictor;

struct predictor *predictor_create(const struct replay_setup *setup);
void predictor_destroy(struct predictor *predictor);

struct pairing predictor_pairing(const struct predictor *predictor,
                                 const struct lane_map *lane_map);
const struct profiles *predictor_profiles(const struct predictor *predictor);

/* The application of a job of the trace. Its `program` is its row in the table. */
struct application predictor_application(const struct predictor *predictor, int job);

/* Learns from a finished job. `exposure` is NULL for a compact one. Returns its speed-up as the
 * policy can measure it, or NAN. */
double predictor_observe(struct predictor *predictor, int job, double took_s,
                         const struct exposure *exposure);

#endif
