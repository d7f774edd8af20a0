/* What the parts of `weft doctor` share. */
#ifndef WEFT_CLI_CMD_DOCTOR_DOCTOR_H
#define WEFT_CLI_CMD_DOCTOR_DOCTOR_H

#include "cli/lib/site/plugstack.h"

#define PAIRING "--stripe between separate jobs"

enum grade {
    GRADE_OK,
    GRADE_NOTE,    /* an optional feature is disabled */
    GRADE_WARNING, /* an enabled feature will work badly */
    GRADE_FAILURE, /* an enabled feature will not work */
    GRADE_COUNT
};

struct finding {
    enum grade grade;
    const char *subject;
    const char *affects; /* the feature; NULL if all is well */
    char text[768];
    char fix[768]; /* a command, or "FILE: line of configuration" */
};

struct doctor {
    const char *sysfs;
    const char *conf_path;
    struct conf slurm;
    struct plugstack plugstack;
    struct conf_text plugin_dirs;       /* with ':' between them */
    bool dvfs_enabled, shutter_enabled; /* in plugstack.conf */
    char slurm_version[32];             /* installed here; empty if unknown */
    bool controller_is_up;

    const char *subject; /* of the findings that follow */
    VECTOR(struct finding) findings;
    struct finding spare; /* is filled instead when memory runs out */
    bool out_of_memory;
};

#define DOCTOR_PRINTF(index) __attribute__((format(printf, index, (index) + 1)))

/* Adds a finding. The caller passes the result straight to finding_fix(). */
struct finding *doctor_find(struct doctor *doctor, enum grade grade, const char *affects,
                            const char *format, ...) DOCTOR_PRINTF(4);
void finding_fix(struct finding *finding, const char *format, ...) DOCTOR_PRINTF(2);

#define doctor_pass(doctor, ...) doctor_find(doctor, GRADE_OK, NULL, __VA_ARGS__)

/* Where Slurm would find the plugin's file; empty if nowhere. */
struct conf_text doctor_find_plugin(const struct doctor *doctor, const char *name);

/* Returns whether either of the site's Lua scripts loads Weft's. */
bool check_lua_scripts(struct doctor *doctor);

struct cpu_map;
void check_interrupts(struct doctor *doctor, const struct cpu_map *node);

/* Call them in this order: each may use what earlier ones stored in the doctor. */
void check_versions(struct doctor *doctor);
void check_plugins(struct doctor *doctor);
void check_scheduling(struct doctor *doctor);
void check_memory_defaults(struct doctor *doctor);
void check_cgroups(struct doctor *doctor);
void check_pmix(struct doctor *doctor);
void check_running(struct doctor *doctor);
void check_machine(struct doctor *doctor);

#endif
