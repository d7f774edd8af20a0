#include "cli/profiles/request.h"

#include "cli/output.h"
#include "cli/profiles/exchange.h"

static int check_room(const struct profiles *profiles, int added, struct errmsg *err)
{
    if (profiles_count(profiles) + added <= PROFILES_MAX)
        return 0;
    return error_set(err, "the store would hold more than %d profiles; forget some first",
                     PROFILES_MAX);
}

static int pin_as_stated(const struct profiles_request *request, struct errmsg *err)
{
    const struct profiles *profiles = request->selection.profiles;
    struct override statement = request->override;
    statement.pinned = true;
    if (check_room(profiles, !profiles_find(profiles, profile_key_id(&request->key)), err) < 0 ||
        store_file_set_override(request->file, &request->key, &statement, err) < 0)
        return -1;
    return 1;
}

int profiles_pin(const struct profiles_request *request, struct errmsg *err)
{
    if (!override_is_blank(&request->override))
        return pin_as_stated(request, err);
    int count = 0;
    for (size_t i = 0; i < request->selection.chosen.count; i++) {
        const struct profile *profile = request->selection.chosen.items[i];
        struct override statement = exchange_findings(profile);
        statement.pinned = true;
        if (override_is_blank(&statement))
            continue;
        if (store_file_set_override(request->file, &profile->key, &statement, err) < 0)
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
    bool states = !old || !override_is_blank(&profile->override);
    if (states && old && old->override.pinned && !profile->override.pinned)
        output_note("'%s' is pinned, and stays so", profile->key.name);
    else if (states && store_file_set_override(file, &profile->key, &profile->override, err) < 0)
        return -1;
    for (int i = 0; i < profile->run_count; i++)
        if (store_file_add_run(file, &profile->key, &profile->runs[i], err) < 0)
            return -1;
    return 0;
}

int profiles_import(const struct profiles_request *request, struct errmsg *err)
{
    const struct profiles *held = request->selection.profiles;
    int count = profiles_count(request->imported), added = 0;
    for (int i = 0; i < count; i++) {
        const struct profile *profile = profiles_at(request->imported, i);
        const struct profile *old = profiles_find(held, profile->id);
        added += !old;
        if (check_room(held, added, err) < 0 || import_one(request->file, profile, old, err) < 0)
            return -1;
    }
    return count;
}
