#include "common/io/numeral.h"

#include <stdint.h>
#include <string.h>

#include "common/util/parse.h"

#define EXACT_DIGITS 15 /* so many fit a double, and one division then rounds correctly */
#define EXACT_WHOLE 0x1p53

static const char digits[] = "0123456789";

/* Reads the usual case, such as -12.5, several times faster than strtod() does. */
static bool read_short(const char *text, double *value, char *mark)
{
    bool negative = *text == '-';
    int64_t whole = 0, scale = 1;
    int count = 0;
    for (text += negative; *text; text++) {
        if (*text >= '0' && *text <= '9' && count++ < EXACT_DIGITS) {
            whole = whole * 10 + (*text - '0');
            scale *= *mark ? 10 : 1;
        } else if ((*text == '.' || *text == ',') && !*mark) {
            *mark = *text;
        } else {
            return false;
        }
    }
    *value = (double)(negative ? -whole : whole) / (double)scale;
    return count > 0;
}

static int read_any(const char *text, double *value, char *mark, struct errmsg *err)
{
    char plain[128];
    size_t length = strlen(text);
    const char *found = strpbrk(text, ".,");
    if (found && strpbrk(found + 1, ".,") && strspn(text, "0123456789.,+-") == length)
        return error_set(err, "'%.64s' seems to have thousands separators; remove them", text);
    if (length < sizeof plain) {
        memcpy(plain, text, length + 1);
        if (found) {
            *mark = *found;
            plain[found - text] = '.';
        }
        if (parse_double(plain, -1e308, 1e308, value, NULL) == 0)
            return 0;
    }
    return error_set(err, "'%.64s' is not a finite number", text);
}

/* Whether the mark stands where a thousands separator would. */
static bool looks_grouped(const char *text)
{
    text += *text == '-' || *text == '+';
    size_t before = strspn(text, digits);
    return before >= 1 && before <= 3 && text[0] != '0' && strlen(text) == before + 4 &&
           strchr(".,", text[before]) && strspn(text + before + 1, digits) == 3;
}

static int refuse_as_ambiguous(const char *text, struct errmsg *err)
{
    return error_set(err,
                     "'%.64s' may have a decimal mark or a thousands separator; use a decimal "
                     "point, and no separators",
                     text);
}

int numeral_read(struct numeral_style *style, const char *text, double min, double max,
                 double *value, struct errmsg *err)
{
    double number;
    char mark = 0;
    if (!read_short(text, &number, &mark) && read_any(text, &number, &mark, err) < 0)
        return -1;
    if (mark && style->mark && mark != style->mark)
        return error_set(err, "'%.64s' has a %s, but earlier numbers have a decimal %s", text,
                         mark == ',' ? "comma" : "point", mark == ',' ? "point" : "comma");
    if (mark == ',' && !style->mark && !style->semicolons && looks_grouped(text) &&
        number * 1000 >= min && number * 1000 <= max)
        return refuse_as_ambiguous(text, err);
    if (number < min || number > max)
        return error_set(err, "'%.64s' is not between %.15g and %.15g", text, min, max);
    if (mark)
        style->mark = mark;
    *value = number;
    return 0;
}

int numeral_read_whole(struct numeral_style *style, const char *text, long min, long max,
                       long *value, struct errmsg *err)
{
    double number;
    if (style->semicolons && !style->mark && looks_grouped(text))
        return refuse_as_ambiguous(text, err);
    if (numeral_read(style, text, (double)min, (double)max, &number, err) < 0)
        return -1;
    if (number <= -EXACT_WHOLE || number >= EXACT_WHOLE)
        return error_set(err, "'%.64s' is too large", text);
    if (number != (double)(long)number)
        return error_set(err, "'%.64s' is not a whole number", text);
    *value = (long)number;
    return 0;
}
