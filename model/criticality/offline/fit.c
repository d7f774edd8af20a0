#include "model/criticality/offline/fit.h"

#include <math.h>

#include <gsl/gsl_blas.h>
#include <gsl/gsl_linalg.h>

#define MAX_ROUNDS 60
#define CONVERGED_STEP 1e-7
/* Far from the optimum, a whole step of Newton's method can overshoot. */
#define LONGEST_STEP 4

struct problem {
    const example_list *examples;
    int left_out;
    size_t inputs;
};

static bool is_used(const struct problem *problem, const struct example *example)
{
    return example->fold != problem->left_out &&
           (example->has_early_sample || problem->inputs == HISTORY_FEATURES);
}

static double log_odds(const struct example *example, const double *weights, size_t inputs)
{
    double sum = 0;
    for (size_t i = 0; i < inputs; i++)
        sum += weights[i] * example->features[i];
    return sum;
}

/* The objective's gradient, and the lower half of its Hessian. */
static void differentiate(const struct problem *problem, const gsl_vector *weights,
                          gsl_vector *gradient, gsl_matrix *hessian)
{
    double inputs[FEATURE_COUNT];
    gsl_vector_view input = gsl_vector_view_array(inputs, problem->inputs);
    gsl_vector_memcpy(gradient, weights);
    gsl_matrix_set_identity(hessian);
    for (size_t n = 0; n < problem->examples->count; n++) {
        const struct example *example = &problem->examples->items[n];
        if (!is_used(problem, example))
            continue;
        for (size_t i = 0; i < problem->inputs; i++)
            inputs[i] = example->features[i];
        double p = 1 / (1 + exp(-log_odds(example, weights->data, problem->inputs)));
        gsl_blas_daxpy(p - example->critical, &input.vector, gradient);
        gsl_blas_dsyr(CblasLower, p * (1 - p), &input.vector, hessian);
    }
}

static bool feature_occurs(const struct problem *problem, size_t feature)
{
    for (size_t n = 0; n < problem->examples->count; n++) {
        const struct example *example = &problem->examples->items[n];
        if (is_used(problem, example) && example->features[feature] != 0)
            return true;
    }
    return false;
}

static void solve(const struct problem *problem, double *result)
{
    size_t size = problem->inputs;
    double step_data[FEATURE_COUNT], hessian_data[FEATURE_COUNT * FEATURE_COUNT];
    gsl_vector_view weights = gsl_vector_view_array(result, size);
    gsl_vector_view step = gsl_vector_view_array(step_data, size);
    gsl_matrix_view hessian = gsl_matrix_view_array(hessian_data, size, size);

    double length = INFINITY;
    for (int round = 0; round < MAX_ROUNDS && length > CONVERGED_STEP; round++) {
        differentiate(problem, &weights.vector, &step.vector, &hessian.matrix);
        gsl_linalg_cholesky_decomp1(&hessian.matrix);
        gsl_linalg_cholesky_svx(&hessian.matrix, &step.vector);
        length = gsl_blas_dnrm2(&step.vector);
        gsl_blas_daxpy(-fmin(1, LONGEST_STEP / length), &step.vector, &weights.vector);
    }
    for (size_t i = 0; i < size; i++)
        if (!feature_occurs(problem, i))
            result[i] = feature_prior_weight((int)i);
}

struct weights weights_fit(const example_list *examples, int left_out)
{
    struct weights weights = {0};
    solve(&(struct problem){examples, left_out, HISTORY_FEATURES}, weights.history);
    solve(&(struct problem){examples, left_out, FEATURE_COUNT}, weights.early_sample);
    return weights;
}

double example_log_loss(const struct example *example, const struct weights *weights)
{
    double odds = example->has_early_sample
                      ? log_odds(example, weights->early_sample, FEATURE_COUNT)
                      : log_odds(example, weights->history, HISTORY_FEATURES);
    double against = example->critical ? -odds : odds;
    return fmax(against, 0) + log1p(exp(-fabs(against)));
}
