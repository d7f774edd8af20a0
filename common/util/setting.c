#include "common/util/setting.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/util/array.h"
#include "common/util/parse.h"

static int parse_value(const struct setting *setting, void *values, const char *text,
                       struct errmsg *err)
{
    void *member = (char *)values + setting->offset;
    switch (setting->type) {
    case SETTING_BOOL:
        return parse_bool(text, member, err);
    case SETTING_NUMBER:
        return parse_double(text, setting->min, setting->max, member, err);
    case SETTING_CHOICE:
        return parse_choice(text, setting->choices, member, err);
    case SETTING_TEXT:
        if (strlen(text) >= setting->size)
            return error_set(err, "the value is longer than %zu bytes", setting->size - 1);
        memcpy(member, text, strlen(text) + 1);
        return 0;
    case SETTING_PATH:
    case SETTING_STRING:
        if (setting->type == SETTING_PATH && text[0] != '/')
            return error_set(err, "'%.64s' is not an absolute path", text);
        *(const char **)member = text;
        return 0;
    case SETTING_CUSTOM:
        break;
    }
    return setting->parse(text, member, err);
}

static int reject_key(const struct setting *table, const char *key, size_t length,
                      struct errmsg *err)
{
    char names[384] = "";
    for (const struct setting *setting = table; setting->name; setting++) {
        size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%s", used ? ", " : "", setting->name);
    }
    return error_set(err, "unknown key '%.*s'; the keys are %s", (int)MIN(length, 64), key, names);
}

int settings_apply(const struct setting *table, void *values, const char *word, struct errmsg *err)
{
    size_t length = strcspn(word, "=");
    for (const struct setting *setting = table; setting->name; setting++) {
        if (strlen(setting->name) != length || strncasecmp(word, setting->name, length) != 0)
            continue;
        if (!word[length] && setting->type != SETTING_BOOL && setting->type != SETTING_CUSTOM)
            return error_set(err, "%s requires a value", setting->name);
        if (parse_value(setting, values, word[length] ? word + length + 1 : "yes", err) < 0)
            return error_wrap(err, "%s", setting->name);
        return 0;
    }
    return reject_key(table, word, length, err);
}

void settings_read_environment(const struct setting *table, void *values,
                               void (*warn)(const char *name, const char *cause))
{
    for (const struct setting *setting = table; setting->name; setting++) {
        struct errmsg err;
        const char *text = getenv(setting->name);
        if (text && *text && parse_value(setting, values, text, &err) < 0)
            warn(setting->name, err.text);
    }
}
