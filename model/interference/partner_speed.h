/* The speed that a throttled partner keeps, from its own progress while it runs. */
#ifndef WEFT_MODEL_INTERFERENCE_PARTNER_SPEED_H
#define WEFT_MODEL_INTERFERENCE_PARTNER_SPEED_H

/* Moving sums, without and with throttling. Zero-initialise it. */
struct partner_speed {
    double progress[2], seconds[2];
};

/* Adds a frame, and returns the partner's share of its unthrottled speed in it. That is no lower
 * than `worst_case`, which the controls' settings give, and which stands until both speeds are
 * known. `progress` is NAN if it is not measured. */
double partner_speed_add(struct partner_speed *speed, double seconds, double progress,
                         double worst_case);

#endif
