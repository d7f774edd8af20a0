/* Walks through JSON text once, without building a tree.
 *
 * json-c cannot read without building every value. Even when it is given one rank at a time,
 * reading takes about four times as long as all of `weft report` does with this scanner, and misses
 * the time goal for 100,000 ranks (doc/measurements.md). So the scanner picks out the plain values,
 * and hands json-c the rest on request.
 *
 * Each function that reads a value skips one of another type. After a syntax error they all return
 * nothing, so the caller need only check scanner_finish().
 */
#ifndef WEFT_CLI_LIB_REPORT_SCANNER_H
#define WEFT_CLI_LIB_REPORT_SCANNER_H

#include <stdbool.h>

#include <json-c/json.h>

#include "common/util/error.h"

struct scanner {
    const char *at;    /* in a text that ends with a NUL */
    const char *fault; /* the first syntax error, or NULL */
    bool just_entered;
    int depth;
};

/* The text between a string's quotes, with its escapes. */
struct span {
    const char *start;
    size_t length;
};

bool span_is(struct span span, const char *text);

/* Undoes the escapes, cuts the text to fit, and returns `buffer`. */
const char *span_copy(struct span span, char *buffer, size_t size);

/* Steps into an object, for '{', or an array, for '['. Each time that scanner_member() or
 * scanner_element() then returns true, the caller must read or skip exactly one value. */
bool scanner_enter(struct scanner *scanner, char bracket);
bool scanner_member(struct scanner *scanner, struct span *key);
bool scanner_element(struct scanner *scanner);

double scanner_number(struct scanner *scanner);      /* NAN unless it is a finite number */
struct span scanner_string(struct scanner *scanner); /* `start` is NULL unless it is a string */
json_object *scanner_value(struct scanner *scanner); /* the caller releases it */
void scanner_skip(struct scanner *scanner);

/* Checks that the whole of `text` was read without a syntax error. The error gives only the cause.
 */
int scanner_finish(struct scanner *scanner, const char *text, size_t length, struct errmsg *err);

#endif
