#include "common/comment/comment.h"

#include <stdbool.h>
#include <stdio.h>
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

/* The position after the last character before `end` that is not a blank. */
static char *trim(const char *start, char *end)
{
    while (end > start && strchr(BLANKS, end[-1]))
        end--;
    return end;
}

/* If the text before `end` ends with `suffix` and blanks, returns where that begins; else NULL. */
static char *before_suffix(const char *start, char *end, const char *suffix, size_t length)
{
    end = end ? trim(start, end) : NULL;
    return end && (size_t)(end - start) >= length && memcmp(end - length, suffix, length) == 0
               ? end - length
               : NULL;
}

/* If the text before `end` ends with the key and the opening quote of the word's own member,
 * returns where that member begins; else NULL. */
static char *find_member(const char *start, char *end, const char *prefix)
{
    end = before_suffix(start, before_suffix(start, end, "\"", 1), ":", 1);
    end = before_suffix(start, before_suffix(start, end, "\"", 1), prefix, strlen(prefix) - 1);
    return before_suffix(start, end, "\"", 1);
}

/* Copies all but the words, and returns the end of the copy. */
static char *copy_without(char *copy, const char *rest, const char *prefix)
{
    char *end = copy, *member, *comma;
    size_t length;
    for (const char *old; (old = comment_find(rest, prefix, &length));) {
        end = mempcpy(end, rest, (size_t)(old - rest));
        rest = old + length + strspn(old + length, BLANKS);
        if (*rest != '"' || !(member = find_member(copy, end, prefix)))
            continue;
        rest += 1 + strspn(rest + 1, BLANKS);
        comma = before_suffix(copy, member, ",", 1);
        end = comma ? comma : member;
        rest += !comma && *rest == ',';
    }
    return trim(copy, stpcpy(end, rest));
}

static bool is_json_object(const char *text, const char *end)
{
    const char *first = text + strspn(text, BLANKS);
    return first < end && *first == '{' && end[-1] == '}' &&
           strchr("\"}", first[1 + strspn(first + 1, BLANKS)]);
}

char *comment_replace(const char *comment, const char *prefix, const char *word)
{
    int length = word ? (int)strcspn(word, BLANKS) : 0;
    size_t size = (comment ? strlen(comment) : 0) + strlen(prefix) + (size_t)length + 16;
    char *copy = malloc(size);
    if (!copy)
        return NULL;
    char *end = copy_without(copy, comment ? comment : "", prefix);
    *end = '\0';
    if (length && is_json_object(copy, end)) {
        end = trim(copy, end - 1);
        snprintf(end, size - (size_t)(end - copy), "%s\"%.*s\":\" %.*s \"}",
                 end[-1] == '{' ? "" : ",", (int)strlen(prefix) - 1, prefix, length, word);
    } else if (length) {
        if (end > copy)
            *end++ = ' ';
        *(char *)mempcpy(end, word, (size_t)length) = '\0';
    }
    return copy;
}
