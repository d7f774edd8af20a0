#include "model/profile/profile.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/util/array.h"
#include "common/util/hash.h"
#include "common/util/id_map.h"
#include "common/util/parse.h"
#include "common/util/utf8.h"
#include "model/profile/miss_scale.h"
#include "model/profile/profile_fit.h"
#include "model/profile/regression.h"

#define REFIT_ROUNDS 6              /* each profile's fit depends on its partners' */
#define PROFILES_PER_RESCALE_RUN 16 /* so that the scan costs each run a constant time */
#define MEASURED_RUNS 0.75
#define MEASURED_CONFIDENCE 0.5

const char *const profile_source_names[] = {"none",   "declared", "summary", "imported",
                                            "spread", "pairings", "pinned",  NULL};

struct profiles {
    struct id_map by_id;
    struct profile *all[PROFILES_MAX];
    int count;
    struct traits of_class[CLASS_NETWORK + 1];
    double miss_scale;
    int runs_since_rescale;
};

struct profile_key profile_key_make(uint32_t uid, const char *name, uint32_t size)
{
    struct profile_key key = {.uid = uid, .size = size};
    size_t length = strlen(name);
    if (length >= sizeof key.name) {
        name += length - (sizeof key.name - 1);
        while (utf8_continues(*name))
            name++;
    }
    for (char *out = key.name; *name; name++)
        *out++ = (char)((unsigned char)*name < ' ' || *name == 0x7F ? '?' : *name);
    return key;
}

bool profile_name_is_specific(const char *name)
{
    static const char *const generic[] = {"wrap", "sbatch", "interactive", "no-shell",
                                          "bash", "sh",     "allocation",  NULL};
    int index;
    return parse_choice(name, generic, &index, NULL) < 0;
}

profile_id profile_key_id(const struct profile_key *key)
{
    /* Unlike in hash_string(), no step can be undone, so a name cannot be made to fit an id. */
    uint64_t hash = 0;
    for (const char *next = key->name; *next; next++)
        hash ^= hash_mix(hash + (unsigned char)*next);
    profile_id id = hash_mix(hash + ((uint64_t)key->uid << 32 | key->size));
    return id ? id : 1;
}

static bool keys_are_equal(const struct profile_key *a, const struct profile_key *b)
{
    return a->uid == b->uid && a->size == b->size && strcmp(a->name, b->name) == 0;
}

struct override override_blank(void)
{
    return (struct override){false, CLASS_UNKNOWN, NAN, NAN, NAN};
}

bool override_is_blank(const struct override *override)
{
    return override->class == CLASS_UNKNOWN && isnan(override->gain) &&
           isnan(override->sensitivity) && isnan(override->pressure);
}

struct profiles *profiles_create(void)
{
    struct profiles *profiles = calloc(1, sizeof *profiles);
    for (int class = CLASS_UNKNOWN; profiles && class <= CLASS_NETWORK; class ++) {
        struct prior prior = prior_of_class(class, SOURCE_DECLARED);
        struct traits *traits = &profiles->of_class[class];
        *traits = traits_of_prior(&prior);
        traits->class = class;
        traits->class_source = prior.source;
        traits->class_confidence = class == CLASS_UNKNOWN ? 0 : DECLARED_CONFIDENCE;
    }
    if (profiles)
        profiles->miss_scale = 1;
    return profiles;
}

static void profile_destroy(struct profile *profile)
{
    free(profile->runs);
    free(profile->corrections);
    free(profile->reports);
    free(profile);
}

void profiles_destroy(struct profiles *profiles)
{
    if (!profiles)
        return;
    for (int i = 0; i < profiles->count; i++)
        profile_destroy(profiles->all[i]);
    id_map_clear(&profiles->by_id);
    free(profiles);
}

const struct profile *profiles_find(const struct profiles *profiles, profile_id id)
{
    return id_map_get(&profiles->by_id, id);
}

int profiles_count(const struct profiles *profiles)
{
    return profiles->count;
}

const struct profile *profiles_at(const struct profiles *profiles, int index)
{
    return profiles->all[index];
}

/* Queries */

static double reliability(const struct profile *profile)
{
    const struct traits *traits = &profile->traits;
    return profile->override.pinned ? INFINITY : traits->gain.confidence + traits->class_confidence;
}

struct application profiles_recognise(const struct profiles *profiles,
                                      const struct profile_key *key, enum job_class declared)
{
    struct application app = {profile_key_id(key), hash_mix(hash_string(key->name) + key->uid),
                              declared};
    double best = 0;
    for (int wild = 0; wild < 4; wild++) {
        struct profile_key wider = *key;
        wider.size = wild & 1 ? PROFILE_ANY_SIZE : key->size;
        wider.uid = wild & 2 ? PROFILE_ANY_USER : key->uid;
        const struct profile *profile = profiles_find(profiles, profile_key_id(&wider));
        if (profile && !keys_are_equal(&profile->key, &wider)) {
            if (wild == 0)
                app.id = hash_mix(app.id); /* an id that no profile has */
        } else if (profile && reliability(profile) > best) {
            best = reliability(profile);
            app.id = profile->id;
        }
    }
    return app;
}

static const struct traits *choose_traits(const struct profiles *profiles,
                                          const struct profile *profile, enum job_class declared)
{
    if (!profile || (declared != CLASS_UNKNOWN && !profile->override.pinned &&
                     profile->traits.class_confidence < DECLARED_CONFIDENCE))
        return &profiles->of_class[declared];
    return &profile->traits;
}

struct traits profiles_traits(const struct profiles *profiles, const struct application *app)
{
    return *choose_traits(profiles, profiles_find(profiles, app->id), app->declared);
}

static bool is_measured(const struct estimate *estimate)
{
    return estimate->source == SOURCE_PAIRINGS && estimate->confidence >= MEASURED_CONFIDENCE;
}

struct speedup_estimate profiles_predict(const struct profiles *profiles,
                                         const struct application *app,
                                         const struct application *partner)
{
    const struct profile *profile = profiles_find(profiles, app->id);
    const struct traits *own = choose_traits(profiles, profile, app->declared);
    if (!partner)
        return (struct speedup_estimate){own->gain.value, is_measured(&own->gain)};

    const struct traits *other =
        choose_traits(profiles, profiles_find(profiles, partner->id), partner->declared);
    double log_factor = -own->sensitivity.value * other->pressure.value;
    bool measured = is_measured(&own->gain) && is_measured(&other->pressure);
    for (int i = 0; profile && i < profile->correction_count; i++) {
        if (profile->corrections[i].partner == partner->id) {
            log_factor += profile->corrections[i].log_factor;
            measured |= profile->corrections[i].runs >= MEASURED_RUNS &&
                        own->gain.confidence >= MEASURED_CONFIDENCE;
            break;
        }
    }
    return (struct speedup_estimate){own->gain.value * exp(log_factor), measured};
}

double profiles_measure(const struct profiles *profiles, const struct profile_key *key,
                        const struct run *run)
{
    const struct profile *profile = profiles_find(profiles, profile_key_id(key));
    if (!profile || !keys_are_equal(&profile->key, key) || run->layout != RUN_LANE)
        return NAN;
    return regression_speedup(run, profile->runs, profile->run_count);
}

/* Learning */

static int64_t last_use(const struct profile *profile)
{
    if (profile->override.pinned)
        return INT64_MAX;
    return profile->run_count ? profile->runs[profile->run_count - 1].ended : INT64_MAX - 1;
}

/* If the set or the user's quota is full, evicts the least recently used profile. */
static int evict_if_full(struct profiles *profiles, uint32_t uid, profile_id *evicted)
{
    int owned = 0, oldest = -1;
    for (int i = 0; i < profiles->count; i++)
        owned += profiles->all[i]->key.uid == uid;
    bool over_quota = owned >= PROFILES_MAX_PER_USER;
    if (!over_quota && profiles->count < PROFILES_MAX)
        return 0;
    for (int i = 0; i < profiles->count; i++)
        if ((!over_quota || profiles->all[i]->key.uid == uid) &&
            (oldest < 0 || last_use(profiles->all[i]) < last_use(profiles->all[oldest])))
            oldest = i;
    if (oldest < 0 || profiles->all[oldest]->override.pinned)
        return -1;
    *evicted = profiles->all[oldest]->id;
    id_map_remove(&profiles->by_id, *evicted);
    profile_destroy(profiles->all[oldest]);
    profiles->all[oldest] = profiles->all[--profiles->count];
    return 0;
}

static struct profile *find_or_create(struct profiles *profiles, const struct profile_key *key)
{
    profile_id id = profile_key_id(key);
    struct profile *profile = id_map_get(&profiles->by_id, id);
    if (profile)
        return keys_are_equal(&profile->key, key) ? profile : NULL;
    if (profiles->count == PROFILES_MAX || !(profile = malloc(sizeof *profile)))
        return NULL;
    *profile = (struct profile){.key = *key,
                                .id = id,
                                .override = override_blank(),
                                .miss_scale = profiles->miss_scale,
                                .traits = profiles->of_class[CLASS_UNKNOWN],
                                .prior_pressure = profiles->of_class[CLASS_UNKNOWN].pressure.value};
    if (id_map_put(&profiles->by_id, id, profile) < 0) {
        free(profile);
        return NULL;
    }
    return profiles->all[profiles->count++] = profile;
}

int profiles_add_run(struct profiles *profiles, const struct profile_key *key,
                     const struct run *run)
{
    struct profile *profile = find_or_create(profiles, key);
    if (!profile)
        return -1;
    if (profile->run_count == PROFILE_MAX_RUNS) {
        memmove(profile->runs, profile->runs + 1, (size_t)--profile->run_count * sizeof *run);
    } else {
        struct run *runs = reallocarray(profile->runs, (size_t)profile->run_count + 1, sizeof *run);
        if (!runs)
            return -1;
        profile->runs = runs;
    }
    profile->runs[profile->run_count++] = *run;
    return 0;
}

int profiles_set_override(struct profiles *profiles, const struct profile_key *key,
                          const struct override *override)
{
    struct profile *profile = find_or_create(profiles, key);
    if (!profile)
        return -1;
    profile->override = *override;
    return 0;
}

/* Fits a profile, and reports pressures to at most `max_reports` of its latest partners. */
static void refit(struct profiles *profiles, struct profile *profile, int max_reports)
{
    struct pressure_report reports[PROFILE_MAX_CORRECTIONS];
    profile->miss_scale = profiles->miss_scale;
    profile_fit(profile, profiles, reports);
    for (int i = 0; i < MIN(max_reports, profile->correction_count); i++) {
        struct profile *partner = id_map_get(&profiles->by_id, profile->corrections[i].partner);
        if (partner)
            profile_update_pressure(partner, &reports[i]);
    }
}

/* Updates the machine's scale of misses, and refits the profiles whose class that changes. */
static void rescale(struct profiles *profiles)
{
    double scale = profiles->miss_scale = miss_scale_of(profiles), confidence;
    profiles->runs_since_rescale = 0;
    for (int i = 0; i < profiles->count; i++) {
        struct profile *profile = profiles->all[i];
        const struct run *runs = profile->runs;
        if (scale != profile->miss_scale &&
            class_from_summaries(runs, profile->run_count, scale, &confidence) !=
                class_from_summaries(runs, profile->run_count, profile->miss_scale, &confidence))
            refit(profiles, profile, RUN_MAX_PARTNERS);
    }
}

int profiles_learn(struct profiles *profiles, const struct profile_key *key, const struct run *run,
                   profile_id *evicted)
{
    profile_id id = profile_key_id(key), evicted_id = 0;
    int status = profiles_find(profiles, id) ? 0 : evict_if_full(profiles, key->uid, &evicted_id);
    if (evicted)
        *evicted = evicted_id;
    if (status < 0 || profiles_add_run(profiles, key, run) < 0)
        return -1;
    refit(profiles, id_map_get(&profiles->by_id, id), RUN_MAX_PARTNERS);
    if (!isnan(run->misses_per_ki) &&
        ++profiles->runs_since_rescale > profiles->count / PROFILES_PER_RESCALE_RUN)
        rescale(profiles);
    return 0;
}

void profiles_refit(struct profiles *profiles)
{
    for (int round = 0; round < REFIT_ROUNDS; round++) {
        /* The scale depends on the gains, which the first round fits. */
        if (round == 1)
            profiles->miss_scale = miss_scale_of(profiles);
        for (int i = 0; i < profiles->count; i++)
            refit(profiles, profiles->all[i], PROFILE_MAX_CORRECTIONS);
    }
}
