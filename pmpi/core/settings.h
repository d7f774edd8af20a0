/* Every WEFT_* variable that libweft.so reads. weft(5) describes them. */
#ifndef WEFT_PMPI_CORE_SETTINGS_H
#define WEFT_PMPI_CORE_SETTINGS_H

#include <stdbool.h>

#include "model/power/dvfs_policy.h"

/* A string is NULL if its variable is unset or empty, and otherwise points into the environment. */
struct config {
    unsigned modes; /* enum slack_mode bits */
    const char *report_path;
    enum {
        PRINT_NOTHING,
        PRINT_WARNINGS,
        PRINT_FINDINGS /* and warnings */
    } print;
    bool all_ranks;
    struct counter_choice {
        bool enabled;
        const char *events; /* to count beside the usual ones */
    } counters;

    struct thresholds thresholds;
    const char *model_path;
    const char *phases_directory;
    double budget_pct;
    enum dvfs_mode dvfs_mode;
    double deadline_s; /* from the end of MPI_Init; 0 for the job's own */
    bool lend_across_numa;
    const char *sysfs_root; /* never NULL */

    /* Set by the SPANK plugin. */
    const char *power_socket;
    const char *summary_socket;
    const char *vouch_token;
    long heartbeat_id; /* -1 if there is none */
};

extern struct config config __attribute__((visibility("hidden")));

/* Fills in `config`, before MPI starts. An invalid value gives a warning, and the default is used.
 */
void config_read(void);

#endif
