#include "selector/ctld/health.h"

#include "selector/compat/compat.h"

#include "common/util/stamp.h"

/* Counts change with every job that ends, and can wait this long. */
#define COUNTS_PERIOD_S 10

static struct controller_health saved;

bool health_take(struct controller_health *health, struct store *store, bool automatic)
{
    *health = (struct controller_health){.time = time(NULL), .automatic = automatic};
    snprintf(health->release, sizeof health->release, "%s", stamp_release());
    health->profiles = profiles_count(store_lock(store));
    store_unlock(store);
    store_get_health(store, &health->unwritten_runs, &health->store_error);
    bool same_counts =
        health->profiles == saved.profiles && health->unwritten_runs == saved.unwritten_runs;
    return slurmctld_is_in_control() &&
           (labs(health->time - saved.time) >=
                (same_counts ? HEALTH_FILE_PERIOD_S : COUNTS_PERIOD_S) ||
            health->automatic != saved.automatic ||
            strcmp(health->store_error.text, saved.store_error.text) != 0);
}

/* A failure is not logged: the store logs the same cause, and `weft status` finds the file old. */
void health_save(const struct controller_health *health)
{
    char *path = xstrdup_printf("%s/" HEALTH_FILE_NAME, slurm_conf.state_save_location);
    health_file_write(path, health, NULL);
    saved = *health;
    xfree(path);
}
