/* C += A B on private square matrices, by the BLAS library. */
#include <math.h>
#include <stdlib.h>

#include "contrib/varbench/kernel.h"

/* The Fortran name, which every BLAS has. The last two are the lengths of the first two. */
void dgemm_(const char *transpose_a, const char *transpose_b, const int *m, const int *n,
            const int *k, const double *alpha, const double *a, const int *stride_a,
            const double *b, const int *stride_b, const double *beta, double *c,
            const int *stride_c, size_t length_a, size_t length_b);
void openblas_set_num_threads(int threads) __attribute__((weak));

struct operands {
    size_t order;
    double *a, *b, *c, *vectors;
};

/* Three matrices, and four vectors for the check. */
static struct operands operands_of(const struct workspace *space)
{
    size_t order = (size_t)(sqrt((double)space->bytes / (3 * sizeof(double))) - 1) / 8 * 8;
    size_t size = order * order;
    double *start = space->memory;
    return (struct operands){order, start, start + size, start + 2 * size, start + 3 * size};
}

/* From 0.5 to 1.5, so that nothing cancels and the check can be tight. */
static double entry(size_t index)
{
    return 0.5 + (double)(kernel_random(index) >> 11) * 0x1p-53;
}

static void prepare(const struct workspace *space)
{
    /* A rank has one core. OpenBLAS has read its variables by now; the others have not. */
    if (openblas_set_num_threads)
        openblas_set_num_threads(1);
    setenv("MKL_NUM_THREADS", "1", 1);
    setenv("BLIS_NUM_THREADS", "1", 1);

    struct operands operands = operands_of(space);
    for (size_t i = 0; i < 2 * operands.order * operands.order; i++)
        operands.a[i] = entry(i);
}

static double run(const struct workspace *space)
{
    struct operands operands = operands_of(space);
    int n = (int)operands.order;
    double one = 1;
    dgemm_("N", "N", &n, &n, &n, &one, operands.a, &n, operands.b, &n, &one, operands.c, &n, 1, 1);
    return 2.0 * n * n * n;
}

static void multiply(const double *matrix, const double *vector, double *product, size_t order)
{
    for (size_t column = 0; column < order; column++)
        for (size_t row = 0; row < order; row++)
            product[row] += matrix[column * order + row] * vector[column];
}

/* Freivalds's test, which needs no second product of matrices: C v = passes A (B v). */
static bool check(const struct workspace *space)
{
    struct operands operands = operands_of(space);
    size_t order = operands.order;
    double *v = operands.vectors, *bv = v + order, *abv = bv + order, *cv = abv + order;
    for (size_t i = 0; i < order; i++)
        v[i] = entry(i);
    multiply(operands.b, v, bv, order);
    multiply(operands.a, bv, abv, order);
    multiply(operands.c, v, cv, order);
    double passes = (double)space->passes;
    double tolerance = 0x1p-52 * (passes + 4) * (double)order;
    for (size_t i = 0; i < order; i++)
        if (!(fabs(cv[i] - passes * abv[i]) <= tolerance * passes * abv[i]))
            return false;
    return true;
}

const struct kernel kernel_dgemm = {
    .name = "dgemm",
    .summary = "floating point: matrix products by the BLAS library",
    .unit = "Gflop/s",
    .caches = 2,
    .prepare = prepare,
    .run = run,
    .check = check,
};
