/* The part of the select plugin that runs only in slurmctld.
 *
 * Every Slurm command loads the select plugin. So this part, which needs SQLite and the
 * controller's own variables, is a module of its own that the plugin loads on demand.
 */
#ifndef WEFT_SELECTOR_CONTROLLER_H
#define WEFT_SELECTOR_CONTROLLER_H

#include "selector/compat.h"

#include "model/policy.h"

#define CONTROLLER_FILE "controller_weft.so"
#define CONTROLLER_SYMBOL "weft_controller"

/* select_g_get_info_from_plugin() answers this with a pointer to the struct controller. */
#define CONTROLLER_INFO 0x77656674

struct controller {
    const char *version; /* of Weft; the rest may be used only if that is the caller's too */

    /* For the select plugin, which has called cons_tres already unless it says otherwise. */
    int (*start)(void *cons_tres_plugin);
    void (*stop)(void);
    void (*configured)(void);
    void (*save)(void);
    int (*test)(const struct job_test *test); /* in place of cons_tres */
    void (*job_begins)(job_record_t *job);
    void (*job_runs)(job_record_t *job); /* or has other resources than before */
    void (*job_pauses)(job_record_t *job);
    void (*job_resumes)(job_record_t *job);
    void (*job_ends)(job_record_t *job);

    /* For job_submit. */
    void (*get_policy)(struct policy *policy);
    enum job_class (*get_class)(const struct profile_key *key, enum job_class declared);
};

#endif
