#include "cli/cmd/profiles/request.h"

#include "cli/cmd/profiles/exchange.h"
#include "cli/lib/output.h"

static int check_capacity(const struct profiles *profiles, int added, struct errmsg *err)
{
    if (profiles_count(profiles) + added <= PROFILES_MAX)
        return 0;
    return error_set(err, "the store would hold more than %d profiles; forget some first",
                     PROFILES_MAX);
}

static int pin_given_traits(const struct profiles_request *request, struct errmsg *err)
{
    const struct profiles *profiles = request->selection.profiles;
    struct override override = request->override;
    override.pinned = true;
    if (check_capacity(profiles, !profiles_find(profiles, profile_key_id(&request->key)), err) <
            0 ||
        store_file_set_override(request->file, &request->key, &override, err) < 0)
        return -1;
    return 1;
}

int profiles_pin(const struct profiles_request *request, struct errmsg *err)
{
    if (!override_is_blank(&request->override))
        return pin_given_traits(request, err);
    int count = 0;
    for (size_t i = 0; i < request->selection.chosen.count; i++) {
        const struct profile *profile = request->selection.chosen.items[i];
        struct override override = exchange_known_traits(profile);
        override.pinned = true;
        if (override_is_blank(&override))
            continue;
        if (store_file_set_override(request->file, &profile->key, &override, err) < 0)
            return -1;
        count++;
    }
    if (count == 0)
        return error_set(err, "nothing is known of '%s' that could be pinned; give --class",
                         request->key.name);
    return count;
}

int profiles_unpin(const struct profiles_request *request, struct errmsg *err)
{
    const struct override blank = override_blank();
    int count = 0;
    for (size_t i = 0; i < request->selection.chosen.count; i++) {
        const struct profile *profile = request->selection.chosen.items[i];
        if (!profile->override.pinned)
            continue;
        if ((profile->run_count > 0
                 ? store_file_set_override(request->file, &profile->key, &blank, err)
                 : store_file_forget(request->file, profile->id, err)) < 0)
            return -1;
        count++;
    }
    return count;
}

int profiles_forget(const struct profiles_request *request, struct errmsg *err)
{
    for (size_t i = 0; i < request->selection.chosen.count; i++)
        if (store_file_forget(request->file, request->selection.chosen.items[i]->id, err) < 0)
            return -1;
    return (int)request->selection.chosen.count;
}

static int import_one(struct store_file *file, const struct profile *profile,
                      const struct profile *old, struct errmsg *err)
{
    bool overrides = !old || !override_is_blank(&profile->override);
    if (overrides && old && old->override.pinned && !profile->override.pinned)
        output_note("'%s' is pinned, so its imported traits are ignored", profile->key.name);
    else if (overrides && store_file_set_override(file, &profile->key, &profile->override, err) < 0)
        return -1;
    for (int i = 0; i < profile->run_count; i++)
        if (store_file_add_run(file, &profile->key, &profile->runs[i], err) < 0)
            return -1;
    return 0;
}

int profiles_import(const struct profiles_request *request, struct errmsg *err)
{
    const struct profiles *stored = request->selection.profiles;
    int count = profiles_count(request->imported), added = 0;
    for (int i = 0; i < count; i++) {
        const struct profile *profile = profiles_at(request->imported, i);
        const struct profile *old = profiles_find(stored, profile->id);
        added += !old;
        if (check_capacity(stored, added, err) < 0 ||
            import_one(request->file, profile, old, err) < 0)
            return -1;
    }
    return count;
}
