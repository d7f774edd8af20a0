#include "common/job/environment.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/job/options.h"

/* Holds "NAME=VALUE NAME=VALUE ...", with '?' for each space in a value. For LD_PRELOAD the value
 * is only the entry that was added. */
#define INHERITED "WEFT_INHERITED"
#define PRELOAD "LD_PRELOAD"
#define PRELOAD_SEPARATORS ": "
/* Weft adds fewer than twenty. The limit bounds the work of slurmstepd, which reads the list as
 * root. */
#define INHERITED_MAX_ENTRIES 128

static const char *own_get(const char *name, void *context)
{
    (void)context;
    return getenv(name);
}

static void own_set(const char *name, const char *value, void *context)
{
    (void)context;
    if (value)
        setenv(name, value, 1);
    else
        unsetenv(name);
}

const struct environment own_environment = {own_get, own_set, NULL};

const char *environment_get(const struct environment *env, const char *name)
{
    const char *value = env->get(name, env->context);
    return value && *value ? value : NULL;
}

static void append(const struct environment *env, const char *name, char joint, const char *item)
{
    const char *list = environment_get(env, name);
    char *longer;
    if (!list) {
        env->set(name, item, env->context);
    } else if (asprintf(&longer, "%s%c%s", list, joint, item) >= 0) {
        env->set(name, longer, env->context);
        free(longer);
    }
}

static void note(const struct environment *env, const char *name, const char *value)
{
    char *entry;
    if (asprintf(&entry, "%s=%s", name, value) < 0)
        return;
    for (char *space = entry; (space = strchr(space, ' '));)
        *space = '?';
    append(env, INHERITED, ' ', entry);
    free(entry);
}

void environment_add(const struct environment *env, const char *name, const char *value)
{
    env->set(name, value, env->context);
    note(env, name, value);
}

void environment_add_default(const struct environment *env, const char *name, const char *value)
{
    if (!environment_get(env, name))
        environment_add(env, name, value);
}

static char *copy_of(const struct environment *env, const char *name)
{
    const char *value = environment_get(env, name);
    return value ? strdup(value) : NULL;
}

void environment_add_preload(const struct environment *env, const char *library)
{
    const char *name = basename(library);
    char *list = copy_of(env, PRELOAD);
    bool present = false;
    for (char *rest = list, *entry; (entry = strsep(&rest, PRELOAD_SEPARATORS));)
        present |= strncmp(basename(entry), name, strlen(name)) == 0;
    free(list);
    if (present)
        return;
    append(env, PRELOAD, ':', library);
    note(env, PRELOAD, library);
}

static void withdraw_preload(const struct environment *env, const char *library)
{
    char *list = copy_of(env, PRELOAD);
    char *kept = list ? malloc(strlen(list) + 1) : NULL;
    if (kept) {
        char *end = kept;
        for (char *rest = list, *entry; (entry = strsep(&rest, PRELOAD_SEPARATORS));)
            if (*entry && strcmp(entry, library) != 0)
                end = stpcpy(end == kept ? end : stpcpy(end, ":"), entry);
        env->set(PRELOAD, end == kept ? NULL : kept, env->context);
    }
    free(kept);
    free(list);
}

static bool is_as_noted(const char *value, const char *noted)
{
    for (; *value && *noted; value++, noted++)
        if (*noted != (*value == ' ' ? '?' : *value))
            return false;
    return *value == *noted;
}

static bool is_option(const char *name)
{
    for (int id = 0; id < OPTION_COUNT; id++)
        if (strcmp(name, job_option_table[id].variable) == 0)
            return true;
    return false;
}

void environment_withdraw(const struct environment *env, bool keep_options)
{
    char *inherited = copy_of(env, INHERITED);
    if (!inherited)
        return;
    env->set(INHERITED, NULL, env->context);
    char *rest = inherited;
    for (int entries = 0; rest && entries < INHERITED_MAX_ENTRIES; entries++) {
        char *noted = strsep(&rest, " ");
        const char *name = strsep(&noted, "=");
        const char *value = noted ? environment_get(env, name) : NULL;
        if (!value)
            continue;
        if (strcmp(name, PRELOAD) == 0)
            withdraw_preload(env, noted);
        else if (!is_as_noted(value, noted))
            continue;
        else if (keep_options && is_option(name))
            note(env, name, noted);
        else
            env->set(name, NULL, env->context);
    }
    free(inherited);
}
