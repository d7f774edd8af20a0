/* The text of a model file. It is not JSON, because libweft.so reads it with libc alone. */
#ifndef WEFT_MODEL_CRITICALITY_WEIGHTS_H
#define WEFT_MODEL_CRITICALITY_WEIGHTS_H

#include "common/util/error.h"
#include "model/criticality/forecast.h"

#define WEIGHTS_MAX_BYTES 16384
#define WEIGHTS_LARGEST 1000

/* Needs the C locale, and weights no larger than WEIGHTS_LARGEST. */
void weights_format(const struct weights *weights, char text[WEIGHTS_MAX_BYTES]);

/* Parses the text, modifying it. The error gives only the cause: not a model, a newer format,
 * damaged, or trained on other features. */
int weights_parse(char *text, struct weights *weights, struct errmsg *err);

#endif
