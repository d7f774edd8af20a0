/* Application classes: the prior of each class, and how a class is inferred. */
#ifndef WEFT_MODEL_PROFILE_CLASSES_H
#define WEFT_MODEL_PROFILE_CLASSES_H

#include "model/profile/profile.h"

#define DECLARED_CONFIDENCE 0.3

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

/* The class that the latest summaries among the runs indicate, and the confidence in it. */
enum job_class class_from_summaries(const struct run *runs, int count, double *confidence);

/* The class that fits a measured gain and pressure. `hint` decides the ambiguous cases. */
enum job_class class_from_traits(double gain, double pressure, enum job_class hint);

#endif
