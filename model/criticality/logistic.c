#include "model/criticality/logistic.h"

#include <math.h>

#include "common/util/array.h"
#include "model/criticality/approximate.h"

/* The share of a weight's prior variance that is added back after each example. */
#define FORGETTING 0.0005

/* The normal density at 0, 0.5, 1... standard deviations, for numerical integration. */
#define GRID_STEP 0.5
static const double grid_density[] = {1,          0.88249690, 0.60653066, 0.32465247, 0.13533528,
                                      0.04393693, 0.01110900, 0.00218749, 0.00033546};

/* The distribution of the log-odds of one example. */
struct projection {
    double mean, variance;
    double gain[LOGISTIC_MAX_INPUTS]; /* each weight's covariance with it */
};

static double sigmoid(double log_odds)
{
    return 1 / (1 + approximate_exp(-log_odds));
}

static void project(const struct logistic *model, const double *inputs, struct projection *odds)
{
    odds->mean = odds->variance = 0;
    for (int i = 0; i < model->inputs; i++) {
        double gain = 0;
        for (int j = 0; j < model->inputs; j++)
            gain += model->covariance[i][j] * inputs[j];
        odds->gain[i] = gain;
        odds->mean += model->weights[i] * inputs[i];
        odds->variance += gain * inputs[i];
    }
}

void logistic_init(struct logistic *model, int inputs, const double *weights, const double *spreads,
                   double prior_scale)
{
    *model = (struct logistic){.inputs = inputs};
    for (int i = 0; i < inputs; i++) {
        model->weights[i] = weights[i];
        model->max_variance[i] = spreads[i] * spreads[i];
        model->covariance[i][i] = model->max_variance[i] * prior_scale * prior_scale;
    }
}

double logistic_probability(const struct logistic *model, const double *inputs)
{
    struct projection odds;
    project(model, inputs, &odds);
    /* MacKay's approximation of the sigmoid's mean over a Gaussian. */
    return sigmoid(odds.mean / approximate_sqrt(1 + M_PI / 8 * odds.variance));
}

void logistic_learn(struct logistic *model, const double *inputs, bool positive)
{
    struct projection odds;
    project(model, inputs, &odds);
    if (odds.variance < 1e-12)
        return;

    /* The mean and variance of the log-odds given the label, in units of their spread before. */
    double spread = approximate_sqrt(odds.variance), sign = positive ? 1 : -1;
    double mass = 0, first = 0, second = 0;
    int reach = (int)ARRAY_LENGTH(grid_density) - 1;
    for (int k = -reach; k <= reach; k++) {
        double t = k * GRID_STEP;
        double density = grid_density[k < 0 ? -k : k] * sigmoid(sign * (odds.mean + spread * t));
        mass += density;
        first += density * t;
        second += density * t * t;
    }
    double shift = first / mass;
    double shrink = 1 - MIN(MAX(second / mass - shift * shift, 0.05), 1);

    for (int i = 0; i < model->inputs; i++) {
        model->weights[i] += odds.gain[i] * shift / spread;
        double scale = odds.gain[i] * shrink / odds.variance;
        for (int j = 0; j < model->inputs; j++)
            model->covariance[i][j] -= scale * odds.gain[j];
        if (model->covariance[i][i] < model->max_variance[i])
            model->covariance[i][i] += FORGETTING * model->max_variance[i];
    }
}
