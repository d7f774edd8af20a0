/* The codec for Weft's AdminComment words, all of which have the form
 *
 *     PREFIX=1,key:value,key:value,...
 *
 * where 1 is the format version. Readers skip unknown keys, so a release may add keys without
 * changing the version. Nothing here depends on the locale.
 */
#ifndef WEFT_COMMON_COMMENT_CODEC_H
#define WEFT_COMMON_COMMENT_CODEC_H

#include <stdbool.h>
#include <stddef.h>

#include "common/util/error.h"

#define CODEC_VERSION "1"

enum codec_type {
    CODEC_DOUBLE,  /* written with six digits; unset if NAN */
    CODEC_INTEGER, /* int or long; unset if it equals `unset` */
    CODEC_ENUM,    /* an index into `names`; unset if 0 */
    CODEC_BOOL,    /* written as one of two `names`, or as yes or no if that is NULL */
    CODEC_TEXT,    /* an array of char, truncated to fit */
    CODEC_IDS      /* an array of uint32_t, ending at the first 0, joined with '+' */
};

/* A field's group. The caller may define more, as the bits from CODEC_FIRST_GROUP up. The fields
 * of such a group appear either all together or not at all. */
enum {
    CODEC_REQUIRED = 1,
    CODEC_OPTIONAL = 2, /* left out of the word while unset, false or empty */
    CODEC_FIRST_GROUP = 4
};

#define CODEC_MEMBER(type, member)                                                                 \
    .offset = offsetof(type, member), .size = sizeof(((type *)0)->member)

struct codec_field {
    const char *key;
    unsigned group;
    enum codec_type type;
    size_t offset, size; /* from CODEC_MEMBER() */
    double min, max;     /* the range that is accepted when reading */
    long unset;
    const char *const *names; /* ends with NULL */
};

struct codec {
    const char *prefix;               /* with the '=' */
    const char *name;                 /* for error messages */
    const struct codec_field *fields; /* at most 64, in the order written; ends with a NULL key */
    const char *terminators;          /* characters that end the word, as blanks do; or NULL */
    bool lenient;                     /* ignore invalid and missing fields */
    bool unique;                      /* reject a repeated key, and a second word */
};

/* Writes `record` as a word, with the caller's groups that are in the mask `groups`. */
void codec_format(const struct codec *codec, const void *record, unsigned groups, char *word,
                  size_t size);

/* Reads the first such word of `comment`, which may be NULL, into `record`, which holds the
 * defaults. Returns 0 if there is no word, and otherwise the mask of the groups present, which
 * includes CODEC_REQUIRED. Returns -1, with `record` partly written, if the word is invalid or has
 * another version. */
int codec_parse(const struct codec *codec, const char *comment, void *record, struct errmsg *err);

#endif
