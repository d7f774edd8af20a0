#include "common/comment/comment.h"

#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\r\n"

const char *comment_find(const char *comment, const char *prefix, size_t *length)
{
    for (const char *at = comment; at && (at = strstr(at, prefix)); at++) {
        if (at == comment || strchr(BLANKS, at[-1])) {
            *length = strcspn(at, BLANKS);
            return at;
        }
    }
    return NULL;
}

char *comment_replace(const char *comment, const char *prefix, const char *word)
{
    const char *rest = comment ? comment : "";
    size_t word_length = word ? strcspn(word, BLANKS) : 0;
    char *copy = malloc(strlen(rest) + word_length + 2);
    if (!copy)
        return NULL;

    char *end = copy;
    size_t length;
    for (const char *old; (old = comment_find(rest, prefix, &length));) {
        end = mempcpy(end, rest, (size_t)(old - rest));
        rest = old + length + strspn(old + length, BLANKS);
    }
    end = stpcpy(end, rest);
    while (end > copy && strchr(BLANKS, end[-1]))
        end--;
    if (word_length) {
        if (end > copy)
            *end++ = ' ';
        end = mempcpy(end, word, word_length);
    }
    *end = '\0';
    return copy;
}
