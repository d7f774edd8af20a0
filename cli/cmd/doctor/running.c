/* Checks that the daemons run what the files say. */
#include "config.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "cli/cmd/doctor/doctor.h"
#include "cli/lib/scontrol.h"
#include "cli/lib/site/health.h"
#include "common/io/lines.h"
#include "common/util/array.h"
#include "node/sysfs/sysfs.h"

/* The words of a list that name Weft or its keys. */
static struct conf_text own_words(struct conf_text list)
{
    struct conf_text own = {""};
    char *end = own.text;
    for (char *rest = list.text, *word; (word = strsep(&rest, ", "));)
        if (strcasestr(word, "weft"))
            end = stpcpy(stpcpy(end, end > own.text ? "," : ""), basename(word));
    return own;
}

static void compare_settings(struct doctor *doctor, const char *config)
{
    static const char *const keys[] = {"SelectType", "JobSubmitPlugins", "SchedulerParameters"};
    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++) {
        struct conf_text running = {""}, written = own_words(conf_value(&doctor->slurm, keys[i]));
        scontrol_find(config, keys[i], running.text, sizeof running.text);
        running = own_words(running);
        if (strcasecmp(running.text, written.text) != 0)
            finding_fix(doctor_find(doctor, GRADE_FAILURE, PAIRING,
                                    "of Weft's, %s has '%s' in slurm.conf, but '%s' in the running "
                                    "controller",
                                    keys[i], written.text, running.text),
                        i + 1 < ARRAY_LENGTH(keys) ? "restart slurmctld" : "scontrol reconfigure");
    }
}

static void report_part(struct doctor *doctor, const char *name, const struct part_health *part,
                        const char *affects, const char *fix)
{
    if (part->state == HEALTH_GOOD)
        doctor_pass(doctor, "%s: %s", name, part->detail.text);
    else if (part->state == HEALTH_FAILED)
        finding_fix(doctor_find(doctor, GRADE_FAILURE, affects, "%s: %s", name, part->detail.text),
                    "%s", fix);
    else if (part->state == HEALTH_UNKNOWN)
        finding_fix(
            doctor_find(doctor, GRADE_NOTE, "this check", "%s: %s", name, part->detail.text),
            "on its host: sudo weft doctor");
}

static void check_controller(struct doctor *doctor)
{
    char *config = doctor->controller_is_up ? scontrol_show_config(NULL) : NULL;
    if (!config)
        return;
    compare_settings(doctor, config);
    struct module_health health = health_of_module(config);
    free(config);
    report_part(doctor, "the select plugin", &health.module, PAIRING,
                "rebuild Weft for this Slurm, and restart slurmctld");
    if (health.module.state != HEALTH_GOOD)
        return;
    report_part(doctor, "the profile store", &health.store,
                "what is learned, which a restart would lose",
                "make StateSaveLocation writable by SlurmUser, with free space");
    if (strcmp(health.record.release, PACKAGE_VERSION) != 0)
        finding_fix(doctor_find(doctor, GRADE_WARNING, PAIRING,
                                "slurmctld runs Weft %s, and this command is from %s",
                                health.record.release, PACKAGE_VERSION),
                    "restart slurmctld");
}

enum mapping {
    MAPPING_UNKNOWN, /* the process is gone, is not slurmd, or is not this user's */
    MAPPING_ABSENT,
    MAPPING_REPLACED,
    MAPPING_CURRENT
};

static enum mapping find_plugin_in_slurmd(const char *pid_path)
{
    char pid[16] = "", name[16] = "", path[64];
    sysfs_text(pid, sizeof pid, "%s", pid_path);
    sysfs_text(name, sizeof name, "/proc/%s/comm", pid);
    snprintf(path, sizeof path, "/proc/%s/maps", pid);
    struct lines *lines = strcmp(name, "slurmd") == 0 ? lines_open(path, NULL) : NULL;
    enum mapping mapping = MAPPING_UNKNOWN;
    for (const char *line;
         lines && mapping <= MAPPING_ABSENT && lines_next(lines, &line, NULL) > 0;)
        mapping = !strstr(line, "/weft.so")    ? MAPPING_ABSENT
                  : strstr(line, " (deleted)") ? MAPPING_REPLACED
                                               : MAPPING_CURRENT;
    lines_close(lines);
    return mapping;
}

static void check_slurmds(struct doctor *doctor)
{
    struct conf_text named = conf_value(&doctor->slurm, "SlurmdPidFile");
    const char *pattern = named.text[0] ? named.text : "/var/run/slurmd.pid";
    glob_t found;
    node_paths_find(pattern, &found);
    for (size_t i = 0; i < found.gl_pathc && doctor->plugstack.line_count > 0; i++) {
        char node[64];
        enum mapping mapping = find_plugin_in_slurmd(found.gl_pathv[i]);
        node_of_path(pattern, found.gl_pathv[i], node, sizeof node);
        if (mapping == MAPPING_CURRENT)
            doctor_pass(doctor, "slurmd of %s has loaded weft.so", node);
        else if (mapping != MAPPING_UNKNOWN)
            finding_fix(doctor_find(doctor, GRADE_WARNING,
                                    "the node agent, and restoring the node after a crash",
                                    "slurmd of %s %s", node,
                                    mapping == MAPPING_ABSENT
                                        ? "has not loaded weft.so"
                                        : "runs a weft.so that has since been replaced"),
                        "restart slurmd");
    }
    globfree(&found);
}

void check_running(struct doctor *doctor)
{
    static struct agent_health agents[HEALTH_MAX_AGENTS];
    doctor->subject = "running";
    check_controller(doctor);
    check_slurmds(doctor);
    size_t count = health_of_agents(&doctor->plugstack, agents);
    for (size_t i = 0; i < count; i++) {
        char name[96];
        snprintf(name, sizeof name, "the agent of %.64s", agents[i].node);
        report_part(doctor, name, &agents[i].part, "shutters and --protect",
                    "restart slurmd; sharing/agent.log in state_dir has the cause");
    }
}
