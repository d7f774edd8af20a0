/* The features built into the plugin. */
#ifndef WEFT_SPANK_FEATURES_H
#define WEFT_SPANK_FEATURES_H

#include "spank/feature.h"

/* Ends with NULL. */
extern const struct feature *const features[];

/* Calls one hook of every feature that has it: FEATURES_CALL(step_start, (step)). */
#define FEATURES_CALL(hook, arguments)                                                             \
    do {                                                                                           \
        for (const struct feature *const *feature = features; *feature; feature++)                 \
            if ((*feature)->hook)                                                                  \
                (*feature)->hook arguments;                                                        \
    } while (0)

#endif
