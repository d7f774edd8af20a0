/* exp, log and sqrt for libweft.so, which cannot link libm. Each is accurate to about six
 * digits. */
#ifndef WEFT_MODEL_CRITICALITY_APPROXIMATE_H
#define WEFT_MODEL_CRITICALITY_APPROXIMATE_H

#include <stdint.h>

#define LN_2 0.6931471805599453

union double_bits {
    double number;
    uint64_t bits;
};

/* Saturates beyond 700 either way. */
static inline double approximate_exp(double x)
{
    x = x < -700 ? -700 : x > 700 ? 700 : x;
    int twos = (int)(x / LN_2 + (x < 0 ? -0.5 : 0.5));
    double r = x - twos * LN_2;
    union double_bits scale = {.bits = (uint64_t)(twos + 1023) << 52};
    double tail = 1.0 / 6 + r * (1.0 / 24 + r * (1.0 / 120 + r * (1.0 / 720)));
    return scale.number * (1 + r * (1 + r * (0.5 + r * tail)));
}

/* For x > 0. */
static inline double approximate_log(double x)
{
    union double_bits mantissa = {.number = x};
    int twos = (int)(mantissa.bits >> 52) - 1023;
    mantissa.bits -= (uint64_t)twos << 52;
    double z = (mantissa.number - 1) / (mantissa.number + 1), zz = z * z;
    return twos * LN_2 + 2 * z * (1 + zz * (1.0 / 3 + zz * (1.0 / 5 + zz * (1.0 / 7 + zz / 9))));
}

static inline double approximate_sqrt(double x)
{
    return x > 0 ? approximate_exp(approximate_log(x) / 2) : 0;
}

#endif
