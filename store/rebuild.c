#include "store/rebuild.h"

#include <limits.h>
#include <stdio.h>

struct profiles *rebuild_salvage(const char *path, const char *suffix, bool *complete)
{
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%s%s", path, suffix);
    struct store_file *file = store_file_create(name);
    struct profiles *profiles = profiles_create();
    *complete = file && profiles && store_file_connect(file, false, NULL) == 0 &&
                store_file_load(file, profiles, NULL) == 0;
    store_file_destroy(file);
    return profiles;
}

struct profiles *rebuild_copy(const struct profiles *profiles)
{
    struct profiles *copy = profiles_create();
    int status = copy ? 0 : -1;
    for (int i = 0; i < profiles_count(profiles) && status == 0; i++) {
        const struct profile *profile = profiles_at(profiles, i);
        status = profiles_set_override(copy, &profile->key, &profile->override);
        for (int run = 0; run < profile->run_count && status == 0; run++)
            status = profiles_add_run(copy, &profile->key, &profile->runs[run]);
    }
    if (status == 0)
        return copy;
    profiles_destroy(copy);
    return NULL;
}

int rebuild_write(struct store_file *file, const struct profiles *profiles, struct errmsg *err)
{
    int status = 0;
    for (int i = 0; i < profiles_count(profiles) && status == 0; i++) {
        const struct profile *profile = profiles_at(profiles, i);
        status = store_file_set_override(file, &profile->key, &profile->override, err);
        for (int run = 0; run < profile->run_count && status == 0; run++)
            status = store_file_add_run(file, &profile->key, &profile->runs[run], err);
    }
    return status;
}
