/* The file in StateSaveLocation in which the controller module says how it is doing:
 *
 *     weft_health=1,time:1800000000,release:1.0,profiles:120,unwritten:0,automatic:yes
 *
 * A second line, if there is one, has the profile store's error. */
#ifndef WEFT_COMMON_HEALTH_HEALTH_FILE_H
#define WEFT_COMMON_HEALTH_HEALTH_FILE_H

#include <stdbool.h>

#include "common/util/error.h"

#define HEALTH_FILE_NAME "weft-health"
#define HEALTH_FILE_PERIOD_S 60 /* the longest time between two writes */

struct controller_health {
    long time;
    char release[32];
    long profiles;
    long unwritten_runs;
    bool automatic;            /* automatic striping is enabled, and not just on trial */
    struct errmsg store_error; /* empty if the store works */
};

int health_file_write(const char *path, const struct controller_health *health, struct errmsg *err);
int health_file_read(const char *path, struct controller_health *health, struct errmsg *err);

#endif
