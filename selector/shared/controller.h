/* The interface of controller_weft.so, the part of the select plugin that runs only in slurmctld.
 *
 * Every Slurm command loads the select plugin. The code that requires SQLite and slurmctld's global
 * variables is therefore a separate module, which the plugin loads on demand.
 */
#ifndef WEFT_SELECTOR_SHARED_CONTROLLER_H
#define WEFT_SELECTOR_SHARED_CONTROLLER_H

#include "selector/compat/compat.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "config.h"
#include "model/sched/policy.h"

#define CONTROLLER_VERSION PACKAGE_VERSION " for Slurm " WEFT_SLURM_VERSION

struct controller {
    const char *version; /* the other members are valid only if this is the caller's */

    /* For the select plugin. It calls the job hooks after the matching function of cons_tres. */
    int (*start)(void *cons_tres_plugin);
    void (*stop)(void);
    void (*nodes_loaded)(void); /* at the start, at a takeover, and on some reconfigurations */
    void (*configured)(void);
    void (*saves_state)(void);
    int (*test)(const struct job_test *test); /* called instead of cons_tres */
    void (*job_begins)(job_record_t *job);
    void (*job_runs)(job_record_t *job);         /* it has started, or its resources have changed */
    void (*job_frees_memory)(job_record_t *job); /* before Slurm has updated its resources */
    void (*job_pauses)(job_record_t *job);
    void (*job_resumes)(job_record_t *job);
    void (*job_ends)(job_record_t *job);

    /* For job_submit. get_policy() returns false if the module has not started. */
    bool (*get_policy)(struct policy *policy);
    enum job_class (*get_class)(const struct profile_key *key, enum job_class declared);
    bool (*failed_on_a_lane)(uint32_t uid, const char *name); /* and not, so far, as written */
};

/* Opens the module in the directory of the plugin that defines `own_symbol`, with these dlopen()
 * flags. The module is never closed. On failure, returns NULL and sets *cause. */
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
    *cause = found ? "controller_weft.so is from another build of Weft" : dlerror();
    return found && strcmp(found->version, CONTROLLER_VERSION) == 0 ? found : NULL;
}

#endif
