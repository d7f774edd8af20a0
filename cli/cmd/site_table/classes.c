#include "cli/cmd/site_table/classes.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cli/lib/sacct.h"
#include "model/profile/profile.h"
#include "model/submit/site_table.h"

#define FORMAT "UID,JobName,ElapsedRaw,End,AdminComment,SystemComment"

enum {
    UID,
    NAME,
    ELAPSED,
    END,
    ADMIN_COMMENT,
    SYSTEM_COMMENT
};

/* Past the limit on profiles, an application stays without a class. */
static int add_job(char *const fields[], void *profiles, struct errmsg *err)
{
    (void)err;
    struct summary summary;
    const char *comment =
        sacct_comment(fields[ADMIN_COMMENT], fields[SYSTEM_COMMENT], SUMMARY_PREFIX);
    if (!profile_name_is_specific(fields[NAME]) || summary_parse(comment, &summary, NULL) <= 0)
        return 0;
    struct profile_key key =
        profile_key_make((uint32_t)strtoul(fields[UID], NULL, 10), fields[NAME], PROFILE_ANY_SIZE);
    struct run run = run_describe(RUN_OTHER, strtol(fields[END], NULL, 10),
                                  strtod(fields[ELAPSED], NULL), &summary);
    profiles_add_run(profiles, &key, &run);
    return 0;
}

long classes_print(FILE *out, long days, struct errmsg *err)
{
    char start[32];
    snprintf(start, sizeof start, "now-%lddays", days);
    struct profiles *profiles = profiles_create();
    if (!profiles)
        return error_set(err, "out of memory");
    long count = sacct_read(&(struct sacct_query){.start = start}, FORMAT, add_job, profiles, err);
    profiles_refit(profiles);
    for (int i = 0; count >= 0 && i < profiles_count(profiles); i++) {
        const struct profile *profile = profiles_at(profiles, i);
        if (profile->traits.class == CLASS_UNKNOWN)
            continue;
        fprintf(out, "class %016" PRIx64 " %s\n",
                site_table_application(profile->key.uid, profile->key.name),
                job_class_names[profile->traits.class]);
        count++;
    }
    profiles_destroy(profiles);
    return count;
}
