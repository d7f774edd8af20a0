/* Messages, untrusted text and JSON, as every subcommand prints them. */
#ifndef WEFT_CLI_LIB_OUTPUT_H
#define WEFT_CLI_LIB_OUTPUT_H

#include <stdbool.h>
#include <stdio.h>

#include <json-c/json.h>

#include "common/util/error.h"

/* Prints "weft: ..." and a newline on standard error, as output_text() would. */
void output_note(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Prints the error, and returns STATUS_FAILED. */
int output_failure(const struct errmsg *err);

/* Prints text that came from a job or a file, with '?' for each control character and invalid byte,
 * so that it cannot send escape sequences to the terminal. */
void output_text(FILE *out, const char *text);

/* Prints the object on standard output, and releases it. */
void output_json(json_object *object);

/* The same without line breaks, for a value inside a text that the caller prints piece by piece. */
void output_json_piece(json_object *value);

/* A JSON number of ten significant digits; NULL, which is JSON's null, unless it is finite. */
json_object *output_json_number(double value);

/* Whether standard output is a terminal that wants colour. */
bool output_has_colour(void);

#endif
