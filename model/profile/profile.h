/* Profiles: what is known about each application, and the speeds expected when two share nodes.
 *
 * An application's speed on a lane, relative to its speed on compact nodes, is modelled as
 *
 *     gain * exp(-sensitivity * the partner's pressure) * a correction for that partner
 *
 * Only the runs and the administrator's overrides are stored. Everything else is fitted from them.
 */
#ifndef WEFT_MODEL_PROFILE_PROFILE_H
#define WEFT_MODEL_PROFILE_PROFILE_H

#include <stdbool.h>
#include <stdint.h>

#include "common/job/options.h"
#include "model/profile/run.h"

#define PROFILE_NAME_BYTES 64
#define PROFILE_ANY_USER UINT32_MAX
#define PROFILE_ANY_SIZE 0
#define PROFILE_MAX_RUNS 128       /* the latest are kept */
#define PROFILES_MAX 20000         /* beyond either limit, the least recently used is evicted */
#define PROFILES_MAX_PER_USER 1000 /* so that one user cannot evict everyone else's */

/* The range of an override. */
#define SPEEDUP_MIN 0.01
#define SPEEDUP_MAX 100
#define TRAIT_MAX 5 /* of sensitivity and pressure, which start at 0 */

/* How an application is recognised at submission. */
struct profile_key {
    uint32_t uid;
    uint32_t size; /* CPUs, which is the same whether the job is striped or not */
    char name[PROFILE_NAME_BYTES];
};

/* Keeps the end of a name that is too long, and replaces control characters. */
struct profile_key profile_key_make(uint32_t uid, const char *name, uint32_t size);

/* Slurm's default job names say nothing about the application. */
bool profile_name_is_specific(const char *name);

/* A 64-bit hash of the key. Ids are stored, so a change requires a new version of the store. If two
 * keys ever share an id, the second gets no profile, and neither reads nor changes the first's. */
profile_id profile_key_id(const struct profile_key *key);

/* What an administrator pinned or imported. NAN and CLASS_UNKNOWN mean "not set". */
struct override {
    bool pinned; /* it holds whatever the runs show; otherwise it is the prior for learning */
    enum job_class class;
    double gain;
    double sensitivity;
    double pressure;
};
struct override override_blank(void);
bool override_is_blank(const struct override *override); /* pinned or not */

/* From worst to best. */
enum profile_source {
    SOURCE_NONE,
    SOURCE_DECLARED,
    SOURCE_SUMMARY,
    SOURCE_IMPORTED,
    SOURCE_SPREAD,
    SOURCE_PAIRINGS,
    SOURCE_PINNED
};
extern const char *const profile_source_names[];

struct estimate {
    double value;
    double confidence; /* 0 to 1: the share of the initial uncertainty that is gone */
    enum profile_source source;
};

struct traits {
    enum job_class class;
    double class_confidence;
    enum profile_source class_source;
    struct estimate gain;        /* speed-up beside an idle lane */
    struct estimate sensitivity; /* log of the speed lost beside a partner of pressure 1 */
    struct estimate pressure;    /* about 0 for a partner that only computes, 1 for a stream */
};

/* The effect of one partner, beyond what its pressure explains. */
struct correction {
    profile_id partner;
    float runs; /* how many runs' worth of time was spent beside it */
    float log_factor;
};

struct pressure_report;

/* Read-only for callers. A pointer to it is valid until the set of profiles next changes. */
struct profile {
    struct profile_key key;
    profile_id id;
    struct override override;
    struct run *runs; /* oldest first */
    int run_count;
    struct traits traits;
    double miss_scale; /* by which its summaries were classed */
    struct correction *corrections;
    int correction_count;
    bool has_baseline;     /* some run on a lane could be compared with a compact one */
    double prior_pressure; /* the estimate without any pressure reports */
    struct pressure_report *reports;
    int report_count;
};

/* What the scheduler needs to know about a job's application. */
struct application {
    profile_id id;
    uint64_t program; /* the same for one user's one name at every size */
    enum job_class declared;
};

struct profiles;

struct profiles *profiles_create(void);
void profiles_destroy(struct profiles *profiles);

/* Selects a job's profile: its own, or one imported for any user or any size, whichever is pinned
 * or else has the highest confidence. The profile need not exist yet. */
struct application profiles_recognise(const struct profiles *profiles,
                                      const struct profile_key *key, enum job_class declared);

/* The declared class is used if the profile is missing or has less confidence. */
struct traits profiles_traits(const struct profiles *profiles, const struct application *app);

struct speedup_estimate {
    double speedup;
    bool measured; /* it rests on pairings, not only on classes */
};

/* The speed of `app` on a lane beside `partner`, or beside an idle lane if that is NULL. */
struct speedup_estimate profiles_predict(const struct profiles *profiles,
                                         const struct application *app,
                                         const struct application *partner);

/* The speed-up that a run on a lane showed over the key's compact runs of the same input. NAN if
 * there are none, or if the run's partners are not known. */
double profiles_measure(const struct profiles *profiles, const struct profile_key *key,
                        const struct run *run);

/* Adds a run to the key's own profile, and refits that. Sets *evicted, which may be NULL, to the id
 * of the profile that was evicted to make room, or to 0. Returns -1 if there is no room. */
int profiles_learn(struct profiles *profiles, const struct profile_key *key, const struct run *run,
                   profile_id *evicted);

/* For loading many at once: these fit nothing, so profiles_refit() must follow. */
int profiles_add_run(struct profiles *profiles, const struct profile_key *key,
                     const struct run *run);
int profiles_set_override(struct profiles *profiles, const struct profile_key *key,
                          const struct override *override);
void profiles_refit(struct profiles *profiles);

const struct profile *profiles_find(const struct profiles *profiles, profile_id id);
int profiles_count(const struct profiles *profiles);
const struct profile *profiles_at(const struct profiles *profiles, int index);

#endif
