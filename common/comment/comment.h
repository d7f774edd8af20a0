/* A job's AdminComment, in which Weft keeps blank-separated words beside whatever else is there.
 * A word is known by its prefix, which ends with '='. Any comment may be NULL. Needs only libc.
 */
#ifndef WEFT_COMMON_COMMENT_COMMENT_H
#define WEFT_COMMON_COMMENT_COMMENT_H

#include <stddef.h>

/* The first word with this prefix, or NULL. It ends after *length bytes. */
const char *comment_find(const char *comment, const char *prefix, size_t *length);

/* A copy without any word of this prefix and, unless `word` is NULL, with that at the end. `word`
 * ends at its first blank. The caller frees the copy. NULL if memory is short. */
char *comment_replace(const char *comment, const char *prefix, const char *word);

#endif
