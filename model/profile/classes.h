/* Application classes: the prior of each class, and how a class is inferred. */
#ifndef WEFT_MODEL_PROFILE_CLASSES_H
#define WEFT_MODEL_PROFILE_CLASSES_H

#include "model/profile/profile.h"

#define DECLARED_CONFIDENCE 0.3
#define MAX_SUMMARIES 8 /* the latest that decide a class */
/* Breslow (UCSD dissertation, 2016, table 2.2) calls a gain mild below 1.2 and high from 1.4. */
#define MILD_GAIN 1.2

struct gaussian {
    double mean, variance;
};

struct prior {
    struct gaussian log_gain, sensitivity, pressure;
    enum profile_source source;
};

struct prior prior_of_class(enum job_class class, enum profile_source source);

/* Converts `prior` to traits. For an application that never ran, nothing more is known. */
struct traits traits_of_prior(const struct prior *prior);

/* The class that the latest summaries among the runs indicate, and the confidence in it.
 * `miss_scale` is from miss_scale_of(), or 1 if nothing is known of the machine. */
enum job_class class_from_summaries(const struct run *runs, int count, double miss_scale,
                                    double *confidence);

/* The class that fits a measured gain and pressure. `hint` decides the ambiguous cases. */
enum job_class class_from_traits(double gain, double pressure, enum job_class hint);

#endif
