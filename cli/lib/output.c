#include "cli/lib/output.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/lib/command.h"
#include "common/util/utf8.h"

void output_note(const char *format, ...)
{
    char line[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    fputs("weft: ", stderr);
    output_text(stderr, line);
    fputc('\n', stderr);
}

int output_failure(const struct errmsg *err)
{
    output_note("%s", err->text);
    return STATUS_FAILED;
}

void output_text(FILE *out, const char *text)
{
    for (size_t length; *text; text += length ? length : 1) {
        const unsigned char *byte = (const unsigned char *)text;
        length = utf8_length(text);
        if (length == 0 || *byte < ' ' || *byte == 0x7f || (*byte == 0xc2 && byte[1] <= 0x9f))
            fputc('?', out);
        else
            fwrite(text, 1, length, out);
    }
}

static void print_json(json_object *object, int style)
{
    style |= JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;
    const char *text = json_object_to_json_string_ext(object, style);
    /* json-c does not check that strings are UTF-8. */
    while (text && *text) {
        size_t good = 0;
        for (size_t length; text[good] && (length = utf8_length(text + good));)
            good += length;
        fwrite(text, 1, good, stdout);
        text += good;
        if (*text) {
            fputs("\\ufffd", stdout);
            text++;
        }
    }
    json_object_put(object);
}

void output_json(json_object *object)
{
    print_json(object, JSON_C_TO_STRING_PRETTY);
    putchar('\n');
}

void output_json_piece(json_object *value)
{
    print_json(value, JSON_C_TO_STRING_PLAIN);
}

json_object *output_json_number(double value)
{
    if (!isfinite(value))
        return NULL;
    char digits[32];
    snprintf(digits, sizeof digits, "%.10g", value);
    return json_object_new_double_s(value, digits);
}

bool output_has_colour(void)
{
    const char *no_colour = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    return isatty(STDOUT_FILENO) && !(no_colour && *no_colour) && terminal &&
           strcmp(terminal, "dumb") != 0;
}
