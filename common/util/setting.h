/* Typed tables of settings: the keys of slurm.conf and plugstack.conf, and WEFT_* variables.
 *
 * A table describes the members of one struct, and ends with an entry whose name is NULL:
 *
 *     static const struct setting table[] = {
 *         {"bind", SETTING_BOOL, .offset = offsetof(struct config, bind)},
 *         {"max_discount", SETTING_NUMBER, .offset = offsetof(struct config, cap), .max = 100},
 *         {0},
 *     };
 *
 * The caller initialises the struct with the defaults. A rejected value leaves its member
 * unchanged. weft(5) describes every setting.
 */
#ifndef WEFT_COMMON_UTIL_SETTING_H
#define WEFT_COMMON_UTIL_SETTING_H

#include <stddef.h>

#include "common/util/error.h"

enum setting_type {
    SETTING_BOOL,   /* bool */
    SETTING_NUMBER, /* double, from `min` to `max` */
    SETTING_CHOICE, /* an enum that indexes `choices` */
    SETTING_TEXT,   /* char[size] */
    SETTING_STRING, /* const char *, pointing into the parsed text */
    SETTING_PATH,   /* the same, and an absolute path */
    SETTING_CUSTOM  /* whatever `parse` reads */
};

struct setting {
    const char *name;
    enum setting_type type;
    size_t offset;
    double min, max;
    const char *const *choices; /* ends with NULL */
    size_t size;
    int (*parse)(const char *text, void *member, struct errmsg *err);
};

/* Applies one "key=value". The key may be in any case. A bare key means "key=yes" for SETTING_BOOL
 * and SETTING_CUSTOM. Returns -1, with an error that names the key, if the key is not in the table
 * or the value is invalid. */
int settings_apply(const struct setting *table, void *values, const char *word, struct errmsg *err);

/* Applies each setting from the environment variable of its name, unless that is unset or empty.
 * Calls `warn` with the variable's name and the cause for each invalid value. */
void settings_read_environment(const struct setting *table, void *values,
                               void (*warn)(const char *name, const char *cause));

#endif
