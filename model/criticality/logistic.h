/* Logistic regression that learns one example at a time, and knows how little it has seen.
 *
 * The weights are a Gaussian belief, updated by matching moments (assumed density filtering). A
 * prediction is damped by the belief's spread along the inputs, so the model is unsure about what
 * is new to it, and needs only a few examples of what is regular.
 */
#ifndef WEFT_MODEL_CRITICALITY_LOGISTIC_H
#define WEFT_MODEL_CRITICALITY_LOGISTIC_H

#include <stdbool.h>

#define LOGISTIC_MAX_INPUTS 16

struct logistic {
    int inputs;
    double weights[LOGISTIC_MAX_INPUTS];
    double covariance[LOGISTIC_MAX_INPUTS][LOGISTIC_MAX_INPUTS];
    double most_variance[LOGISTIC_MAX_INPUTS];
};

/* Starts each weight at weights[i], give or take `doubt` times spreads[i]. With a doubt of 0 the
 * model predicts as plain logistic regression does. */
void logistic_init(struct logistic *model, int inputs, const double *weights, const double *spreads,
                   double doubt);

double logistic_probability(const struct logistic *model, const double *inputs);

/* Old examples slowly lose their weight, so the model follows a program that changes. */
void logistic_learn(struct logistic *model, const double *inputs, bool positive);

#endif
