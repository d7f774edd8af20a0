/* A job's AdminComment, where Weft keeps blank-separated words among the site's own text. A word is
 * identified by its prefix, such as "weft=". Every `comment` argument may be NULL.
 *
 * A comment that is a JSON object stays one. Each word is then a member, with its blanks inside the
 * quotes: {"site":1,"weft":" weft=1,layout:stripe "}.
 */
#ifndef WEFT_COMMON_COMMENT_COMMENT_H
#define WEFT_COMMON_COMMENT_COMMENT_H

#include <stddef.h>

/* Returns the first word that starts with `prefix`, and sets *length; or returns NULL. */
const char *comment_find(const char *comment, const char *prefix, size_t *length);

/* Returns a copy without any word that starts with `prefix`, and with `word` appended unless that
 * is NULL. Only the part of `word` before its first blank is used. The caller frees the copy.
 * Returns NULL if out of memory. */
char *comment_replace(const char *comment, const char *prefix, const char *word);

#endif
