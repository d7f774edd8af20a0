/* Online Bayesian logistic regression.
 *
 * The weights have a Gaussian posterior, updated by moment matching (assumed density filtering).
 * A prediction is damped by the posterior's variance along the inputs. So the model is unsure
 * about unfamiliar inputs, and learns a regular pattern from a few examples.
 */
#ifndef WEFT_MODEL_CRITICALITY_LOGISTIC_H
#define WEFT_MODEL_CRITICALITY_LOGISTIC_H

#include <stdbool.h>

#define LOGISTIC_MAX_INPUTS 16

struct logistic {
    int inputs;
    double weights[LOGISTIC_MAX_INPUTS];
    double covariance[LOGISTIC_MAX_INPUTS][LOGISTIC_MAX_INPUTS];
    double max_variance[LOGISTIC_MAX_INPUTS];
};

/* Gives each weight a prior with mean weights[i] and standard deviation `prior_scale` times
 * spreads[i]. With a scale of 0 it predicts like plain logistic regression. */
void logistic_init(struct logistic *model, int inputs, const double *weights, const double *spreads,
                   double prior_scale);

double logistic_probability(const struct logistic *model, const double *inputs);

/* Old examples slowly lose their weight, so the model follows a program that changes. */
void logistic_learn(struct logistic *model, const double *inputs, bool positive);

#endif
