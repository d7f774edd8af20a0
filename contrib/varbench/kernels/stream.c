/* STREAM's triad, a = b + s * c. The three arrays take turns, so every pass feeds the next and an
 * error in any of them shows at the end. With s = -1 the values stay small and exact. */
#include "contrib/varbench/kernel.h"

static size_t length_of(const struct workspace *space)
{
    return space->bytes / (3 * space->line_bytes) * (space->line_bytes / sizeof(double));
}

/* The array that holds term n of x(n + 2) = x(n + 1) - x(n). */
static double *term(const struct workspace *space, long n)
{
    return (double *)space->memory + (size_t)(n % 3) * length_of(space);
}

static double expected(long n, size_t i)
{
    static const double cycle[] = {1, 3, 2, -1, -3, -2};
    return cycle[n % 6] * (double)(i + 1);
}

static void prepare(const struct workspace *space)
{
    for (long n = 0; n < 2; n++) {
        double *values = term(space, n);
        for (size_t i = 0, length = length_of(space); i < length; i++)
            values[i] = expected(n, i);
    }
}

static void triad(double *restrict a, const double *restrict b, const double *restrict c,
                  double scalar, size_t length)
{
    for (size_t i = 0; i < length; i++)
        a[i] = b[i] + scalar * c[i];
}

static double run(const struct workspace *space)
{
    long n = space->passes;
    triad(term(space, n + 2), term(space, n + 1), term(space, n), -1, length_of(space));
    return 3.0 * sizeof(double) * (double)length_of(space);
}

static bool check(const struct workspace *space)
{
    for (long n = space->passes; n < space->passes + 2; n++) {
        const double *values = term(space, n);
        for (size_t i = 0, length = length_of(space); i < length; i++)
            if (values[i] != expected(n, i))
                return false;
    }
    return true;
}

const struct kernel kernel_stream = {
    .name = "stream",
    .summary = "memory bandwidth: STREAM's triad",
    .unit = "GB/s",
    .caches = 3 * 4, /* STREAM's rule: each array is four times the cache */
    .prepare = prepare,
    .run = run,
    .check = check,
};
