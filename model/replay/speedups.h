/* A table of measured speed-ups: how fast each application runs on a lane beside each other one,
 * against its speed on compact nodes. */
#ifndef WEFT_MODEL_REPLAY_SPEEDUPS_H
#define WEFT_MODEL_REPLAY_SPEEDUPS_H

#define SPEEDUPS_MAX_APPLICATIONS 1000
#define SPEEDUPS_IDLE (-1) /* as a partner: the other lane is idle */

struct speedups;

struct speedups *speedups_create(int applications);
void speedups_destroy(struct speedups *table);

/* Repeats count by their geometric mean. */
void speedups_add(struct speedups *table, int app, int partner, double speedup);

/* Call once, when each application has a measurement. Fills in what is missing, and returns how
 * many pairs that was:
 *
 * - beside itself, an application runs as it does compact;
 * - beside another, at its own mean times that partner's mean effect, within its measured range;
 * - beside an idle lane, as fast as beside its best partner, which understates it.
 */
int speedups_complete(struct speedups *table);

int speedups_count(const struct speedups *table);
double speedups_get(const struct speedups *table, int app, int partner);

#endif
