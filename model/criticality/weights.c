#include "model/criticality/weights.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/util/parse.h"

#define MARKER "weft-model"
#define FORMAT 2
#define CHECKSUM "checksum"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static const char blanks[] = " \t\r\n";

/* FNV-1a without whitespace, so that changed line endings or spacing do not invalidate the file. */
static uint32_t checksum(const char *text, const char *end)
{
    uint32_t hash = 2166136261;
    for (; text < end; text++)
        if (!strchr(blanks, *text))
            hash = (hash ^ (unsigned char)*text) * 16777619;
    return hash;
}

void weights_format(const struct weights *weights, char text[WEIGHTS_MAX_BYTES])
{
    char *end = text + sprintf(text, MARKER " %d\n", FORMAT);
    for (int i = 0; i < HISTORY_FEATURES; i++)
        end += sprintf(end, "history %-18s %11.6f\n", feature_name(i), weights->history[i]);
    for (int i = 0; i < FEATURE_COUNT; i++)
        end += sprintf(end, "glimpse %-18s %11.6f\n", feature_name(i), weights->early_sample[i]);
    sprintf(end, CHECKSUM " %08" PRIx32 "\n", checksum(text, end));
}

static const char *next_word(char **rest)
{
    const char *word = strtok_r(NULL, blanks, rest);
    return word ? word : "";
}

/* Cuts the checksum off the text, and returns whether it was right. */
static bool take_checksum(char *text)
{
    char *line = strstr(text, CHECKSUM), *rest, expected[16];
    if (!line)
        return false;
    snprintf(expected, sizeof expected, "%08" PRIx32, checksum(text, line));
    bool intact = strcmp(strtok_r(line, blanks, &rest), CHECKSUM) == 0 &&
                  strcmp(next_word(&rest), expected) == 0 && *next_word(&rest) == '\0';
    *line = '\0';
    return intact;
}

static int parse_part(char **rest, const char *part, double *weights, int count, struct errmsg *err)
{
    for (int i = 0; i < count; i++) {
        const char *found_part = next_word(rest), *name = next_word(rest);
        if (strcmp(found_part, part) != 0 || strcmp(name, feature_name(i)) != 0)
            return error_set(err,
                             "it was trained on other features ('%.16s %.32s' where this Weft has "
                             "'%s %s'); train it again",
                             found_part, name, part, feature_name(i));
        if (parse_double(next_word(rest), -WEIGHTS_LARGEST, WEIGHTS_LARGEST, &weights[i], err) < 0)
            return error_wrap(err, "it is damaged: the weight of %s", name);
    }
    return 0;
}

int weights_parse(char *text, struct weights *weights, struct errmsg *err)
{
    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        text += strlen(BYTE_ORDER_MARK);
    bool intact = take_checksum(text);
    char *rest;
    const char *marker = strtok_r(text, blanks, &rest);
    long format;
    if (!marker)
        return error_set(err, "it is empty");
    if (strcmp(marker, MARKER) != 0 || parse_long(next_word(&rest), 1, 1000000, &format, NULL) < 0)
        return error_set(err, "it is not a model from 'weft model train'");
    if (format > FORMAT)
        return error_set(err, "it has format %ld, and this Weft reads up to %d", format, FORMAT);
    if (!intact)
        return error_set(err, "it is damaged or cut short: its checksum is missing or wrong");

    /* Format 1 ends before the time in the kernel. */
    int features = format == 1 ? FEATURE_KERNEL_TIME : FEATURE_COUNT;
    weights->early_sample[FEATURE_KERNEL_TIME] = 0;
    if (parse_part(&rest, "history", weights->history, HISTORY_FEATURES, err) < 0 ||
        parse_part(&rest, "glimpse", weights->early_sample, features, err) < 0)
        return -1;
    if (*next_word(&rest) != '\0')
        return error_set(err, "it was trained on other features (more than this Weft has); "
                              "train it again");
    return 0;
}
