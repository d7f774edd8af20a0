/* The part of the select plugin that runs only in slurmctld.
 *
 * Every Slurm command loads the select plugin. So this part, which needs SQLite and the
 * controller's own variables, is a module of its own that the plugin loads on demand.
 */
#ifndef WEFT_SELECTOR_SHARED_CONTROLLER_H
#define WEFT_SELECTOR_SHARED_CONTROLLER_H

#include "selector/compat/compat.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "config.h"
#include "model/sched/policy.h"

struct controller {
    const char *version; /* of Weft; the rest may be used only if that is the caller's too */

    /* For the select plugin, which has called cons_tres already unless it says otherwise. */
    int (*start)(void *cons_tres_plugin);
    void (*stop)(void);
    void (*configured)(void);
    void (*saves_state)(void);
    int (*test)(const struct job_test *test); /* in place of cons_tres */
    void (*job_begins)(job_record_t *job);
    void (*job_runs)(job_record_t *job); /* or has other resources than before */
    void (*job_pauses)(job_record_t *job);
    void (*job_resumes)(job_record_t *job);
    void (*job_ends)(job_record_t *job);

    /* For job_submit. Unless the first returns true, the module has not started. */
    bool (*get_policy)(struct policy *policy);
    enum job_class (*get_class)(const struct profile_key *key, enum job_class declared);
};

/* Opens the module that lies beside the plugin which has `own_symbol`, with these flags for
 * dlopen(), and for good. */
static inline const struct controller *controller_find(const void *own_symbol, int flags,
                                                       const char **cause)
{
    Dl_info self;
    char path[PATH_MAX] = "";
    if (dladdr(own_symbol, &self))
        snprintf(path, sizeof path, "%.*s/controller_weft.so",
                 (int)(strrchr(self.dli_fname, '/') - self.dli_fname), self.dli_fname);
    void *module = dlopen(path, flags);
    const struct controller *found = module ? dlsym(module, "weft_controller") : NULL;
    *cause = found ? "controller_weft.so is of another release of Weft" : dlerror();
    return found && strcmp(found->version, PACKAGE_VERSION) == 0 ? found : NULL;
}

#endif
