#include "common/util/parse.h"

#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char blanks[] = " \t\r\n";

static bool is_blank(const char *text)
{
    return text[strspn(text, blanks)] == '\0';
}

static int find_word(const char *text, const char *const names[])
{
    text += strspn(text, blanks);
    size_t length = strcspn(text, blanks);
    if (!is_blank(text + length))
        return -1;
    for (int i = 0; names[i]; i++)
        if (strlen(names[i]) == length && strncasecmp(text, names[i], length) == 0)
            return i;
    return -1;
}

int parse_long(const char *text, long min, long max, long *value, struct errmsg *err)
{
    char *end;
    errno = 0;
    long number = strtol(text, &end, 10);
    if (end == text || !is_blank(end))
        return error_set(err, "'%.64s' is not a whole number", text);
    if (errno == ERANGE || number < min || number > max)
        return error_set(err, "'%.64s' is not between %ld and %ld", text, min, max);
    *value = number;
    return 0;
}

int parse_double(const char *text, double min, double max, double *value, struct errmsg *err)
{
    /* An application that Weft is loaded into may have set a locale with a decimal comma. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return error_set(err, "out of memory");
    char *end;
    double number = strtod_l(text, &end, plain);
    freelocale(plain);
    if (end == text || !is_blank(end) || !isfinite(number) || strpbrk(text, "xX"))
        return error_set(err, "'%.64s' is not a finite number", text);
    if (number < min || number > max)
        return error_set(err, "'%.64s' is not between %g and %g", text, min, max);
    *value = number;
    return 0;
}

int parse_bool(const char *text, bool *value, struct errmsg *err)
{
    static const char *const words[] = {"no", "yes", "off", "on", "false", "true", "0", "1", NULL};
    int index = find_word(text, words);
    if (index < 0)
        return error_set(err, "'%.64s' is neither yes nor no", text);
    *value = index % 2 == 1;
    return 0;
}

int parse_choice(const char *text, const char *const names[], int *index, struct errmsg *err)
{
    int found = find_word(text, names);
    if (found >= 0) {
        *index = found;
        return 0;
    }
    char list[256] = "";
    for (int i = 0; names[i]; i++) {
        const char *joint = i == 0 ? "" : names[i + 1] ? ", " : " or ";
        size_t used = strlen(list);
        snprintf(list + used, sizeof list - used, "%s%s", joint, names[i]);
    }
    return error_set(err, "'%.64s' is not known; use %s", text, list);
}
