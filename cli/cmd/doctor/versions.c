/* Compares this host's version of Slurm with the controller's. */
#include "config.h"

#include <stdio.h>
#include <string.h>

#include "cli/cmd/doctor/doctor.h"
#include "cli/lib/scontrol.h"
#include "node/proc/child.h"

static void check_controller(struct doctor *doctor)
{
    doctor->controller_is_up = scontrol_ping();
    char running[32];
    if (!doctor->controller_is_up ||
        scontrol_config("SLURM_VERSION", running, sizeof running, NULL) < 0)
        finding_fix(doctor_find(doctor, GRADE_WARNING,
                                "this check, which cannot read the controller's version",
                                "the controller is not responding"),
                    "on the controller: slurmctld -D -v");
    else if (strcmp(running, doctor->slurm_version) != 0)
        finding_fix(doctor_find(doctor, GRADE_NOTE, "this check, which sees only local plugins",
                                "the controller runs Slurm %s, and this host has %s", running,
                                doctor->slurm_version),
                    "on the controller: weft doctor");
    else
        doctor_pass(doctor, "Weft %s, and Slurm %s here and on the controller", PACKAGE_VERSION,
                    running);
}

void check_versions(struct doctor *doctor)
{
    doctor->subject = "versions";
    struct errmsg err = {"sinfo --version printed no version"};
    char *answer = child_output((const char *[]){"sinfo", "--version", NULL}, &err);
    if (answer && sscanf(answer, "%*s %31[0-9.]", doctor->slurm_version) == 1)
        check_controller(doctor);
    else if (strncmp(err.text, "sinfo failed", strlen("sinfo failed")) == 0)
        finding_fix(doctor_find(doctor, GRADE_FAILURE, "every Slurm command and daemon",
                                "Slurm cannot use its configuration: %s", err.text),
                    "slurm.conf: correct what 'sinfo --version' reports");
    else
        finding_fix(doctor_find(doctor, GRADE_WARNING, "this check, which cannot compare versions",
                                "%s", err.text),
                    "PATH=$PATH:/path/to/slurm/bin weft doctor");
    free(answer);
}
