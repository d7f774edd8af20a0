#include "common/health/health_file.h"

#include <stdlib.h>
#include <string.h>

#include "common/comment/codec.h"
#include "common/io/file.h"

#define FILE_MAX_BYTES 4096
#define AT(member) CODEC_MEMBER(struct controller_health, member)

static const struct codec_field fields[] = {
    {"time", CODEC_REQUIRED, CODEC_INTEGER, AT(time), .max = 1e11},
    {"release", CODEC_REQUIRED, CODEC_TEXT, AT(release)},
    {"profiles", CODEC_REQUIRED, CODEC_INTEGER, AT(profiles), .max = 1e12},
    {"unwritten", CODEC_REQUIRED, CODEC_INTEGER, AT(unwritten_runs), .max = 1e12},
    {"automatic", CODEC_REQUIRED, CODEC_BOOL, AT(automatic)},
    {0},
};

static const struct codec codec = {"weft_health=", "record", .fields = fields};

static void print_health(FILE *out, const void *context)
{
    const struct controller_health *health = context;
    char word[256];
    codec_format(&codec, health, 0, word, sizeof word);
    fprintf(out, "%s\n%s%s", word, health->store_error.text, *health->store_error.text ? "\n" : "");
}

int health_file_write(const char *path, const struct controller_health *health, struct errmsg *err)
{
    return file_print(path, print_health, health, err);
}

int health_file_read(const char *path, struct controller_health *health, struct errmsg *err)
{
    char *text = file_read(path, FILE_MAX_BYTES, &(size_t){0}, err), *rest = text;
    *health = (struct controller_health){0};
    int found = text ? codec_parse(&codec, strsep(&rest, "\n"), health, err) : -1;
    if (found == 0)
        error_format(err, "it is damaged");
    if (found > 0 && rest)
        error_format(&health->store_error, "%s", strsep(&rest, "\n"));
    free(text);
    return found > 0 ? 0 : error_wrap(err, "cannot read %s", path);
}
