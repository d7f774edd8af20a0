#include "cli/lib/slurm_energy.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/lib/scontrol.h"
#include "common/util/parse.h"
#include "node/proc/child.h"

/* Slurm's mark for a missing value is far above this. */
#define MOST_JOULES 1e17

bool slurm_energy_is_gathered(void)
{
    char type[128];
    return scontrol_config("AcctGatherEnergyType", type, sizeof type, NULL) == 0 &&
           !strstr(type, "none") && !strstr(type, "(null)");
}

double slurm_energy_of_step(const char *step, bool running)
{
    const char *argv[] = {running ? "sstat" : "sacct",  "--noheader", "--parsable2", "--noconvert",
                          "--format=ConsumedEnergyRaw", "--jobs",     step,          NULL};
    char *text = child_output(argv, NULL), *rest = NULL;
    double joules = NAN;
    /* sacct prints the job's line before the step's. */
    for (const char *line = text ? strtok_r(text, "\n", &rest) : NULL; line;
         line = strtok_r(NULL, "\n", &rest))
        if (parse_double(line, 0, MOST_JOULES, &joules, NULL) < 0)
            joules = NAN;
    free(text);
    return joules;
}
