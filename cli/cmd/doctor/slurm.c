/* Checks that the settings in slurm.conf let Weft work. */
#include "config.h"

#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/vfs.h>

#include "cli/cmd/doctor/doctor.h"
#include "common/io/file.h"
#include "common/util/array.h"
#include "common/util/parse.h"
#include "model/sched/policy.h"
#include "node/proc/child.h"

#ifdef HAVE_PMIX
#define BUILT_WITH_PMIX true
#else
#define BUILT_WITH_PMIX false
#endif

static bool has(const struct doctor *doctor, const char *key, const char *item)
{
    return conf_list_has(conf_value(&doctor->slurm, key).text, item);
}

/* Reports a plugin that is missing from a list. The fix keeps the plugins that are there. */
static void report_missing(struct doctor *doctor, enum grade grade, const char *affects,
                           const char *key, const char *item)
{
    struct conf_text list = conf_value(&doctor->slurm, key);
    bool empty = !list.text[0] || conf_list_has(list.text, "none");
    finding_fix(doctor_find(doctor, grade, affects, "%s lacks %s", key, item),
                "slurm.conf: %s=%s%s%s", key, empty ? "" : list.text, empty ? "" : ",", item);
}

static bool partition_exists(const struct conf *conf, const char *wanted)
{
    struct conf_text name;
    for (size_t i = 0; i < conf->lines.count; i++)
        if (conf_defines(conf, i, "PartitionName", &name) && strcmp(name.text, wanted) == 0)
            return true;
    return false;
}

static void check_names(struct doctor *doctor, const char *key, struct name_list list)
{
    char *rest = list.text;
    for (const char *name; (name = strsep(&rest, ":"));)
        if (*name && strcasecmp(name, "ALL") != 0 && strcasecmp(name, "NONE") != 0 &&
            !partition_exists(&doctor->slurm, name))
            finding_fix(doctor_find(doctor, GRADE_WARNING, PAIRING,
                                    "%s names '%s', which is not a partition", key, name),
                        "slurm.conf: SchedulerParameters=...,%s=NAME:NAME", key);
}

static void check_partition(struct doctor *doctor, size_t index, const char *name)
{
    const struct conf *conf = &doctor->slurm;
    struct conf_text sharing = conf_inherited(conf, index, "PartitionName", "OverSubscribe");
    if (strcasecmp(sharing.text, "EXCLUSIVE") == 0 ||
        strcasecmp(conf_inherited(conf, index, "PartitionName", "Exclusive").text, "NODE") == 0)
        finding_fix(doctor_find(doctor, GRADE_NOTE, PAIRING,
                                "partition %s gives each job whole nodes", name),
                    "slurm.conf: PartitionName=%s ... OverSubscribe=NO", name);
    if (strncasecmp(sharing.text, "FORCE", strlen("FORCE")) == 0 &&
        strcasecmp(sharing.text, "FORCE:1") != 0 && !has(doctor, "PreemptMode", "GANG"))
        finding_fix(doctor_find(doctor, GRADE_WARNING, PAIRING,
                                "partition %s is oversubscribed without gang scheduling, so plain "
                                "jobs may run on a striped job's lane",
                                name),
                    "slurm.conf: PartitionName=%s ... OverSubscribe=NO", name);

    static const char *const limits[] = {"MaxCPUsPerNode", "MaxCPUsPerSocket"};
    for (size_t i = 0; i < ARRAY_LENGTH(limits); i++) {
        long cpus;
        if (parse_long(conf_inherited(conf, index, "PartitionName", limits[i]).text, 0, INT_MAX,
                       &cpus, NULL) == 0)
            finding_fix(doctor_find(doctor, GRADE_NOTE, PAIRING,
                                    "in partition %s, nodes that exceed %s=%ld have no lanes", name,
                                    limits[i], cpus),
                        "slurm.conf: PartitionName=%s ... %s=UNLIMITED", name, limits[i]);
    }
}

static void check_policy(struct doctor *doctor)
{
    const struct conf *conf = &doctor->slurm;
    struct policy policy;
    struct errmsg err;
    if (policy_parse(conf_value(conf, "SchedulerParameters").text, &policy, &err) < 0)
        finding_fix(doctor_find(doctor, GRADE_FAILURE, "every weft_ setting in SchedulerParameters",
                                "SchedulerParameters: %s", err.text),
                    "slurm.conf: correct the key as weft(5) lists it, then scontrol reconfigure");
    if (policy.off)
        finding_fix(doctor_find(doctor, GRADE_NOTE, PAIRING,
                                "weft_off is set: pending and new jobs run as plain jobs"),
                    "slurm.conf: remove weft_off from SchedulerParameters, then scontrol "
                    "reconfigure");
    check_names(doctor, "weft_partitions", policy.partitions);
    check_names(doctor, "weft_default", policy.default_partitions);
    check_names(doctor, "weft_protect_partitions", policy.protect_partitions);

    struct conf_text name;
    for (size_t i = 0; i < conf->lines.count; i++)
        if (conf_defines(conf, i, "PartitionName", &name) &&
            name_list_has(&policy.partitions, name.text))
            check_partition(doctor, i, name.text);
}

static void check_gang(struct doctor *doctor)
{
    if (!has(doctor, "PreemptMode", "GANG"))
        return;
    struct conf_text parameters = conf_value(&doctor->slurm, "SelectTypeParameters");
    struct conf_text tasks = conf_value(&doctor->slurm, "TaskPlugin");
    bool binds = tasks.text[0] && !conf_list_has(tasks.text, "none");
    if (strcasestr(parameters.text, "CR_CPU") && !binds)
        finding_fix(doctor_find(doctor, GRADE_WARNING, PAIRING,
                                "the gang scheduler counts CPUs and not cores, so a striped job "
                                "cannot suspend others, and a plain job may run on its lane"),
                    "slurm.conf: SelectTypeParameters=CR_Core_Memory");
    finding_fix(doctor_find(doctor, GRADE_NOTE, "preemption by striped jobs",
                            "Slurm suspends only the jobs on a striped job's own lane, so it waits "
                            "for heterogeneous jobs, and for neighbours that it may not pair with"),
                "slurm.conf: PreemptMode=REQUEUE, for partitions whose jobs must always give way");
}

/* A plugin that runs later could undo the job's shape, or assign AdminComment and erase its state.
 */
static void check_order(struct doctor *doctor, const char *key, const char *own)
{
    struct conf_text list = conf_value(&doctor->slurm, key);
    const char *comma = strrchr(list.text, ',');
    if (!comma || !conf_list_has(list.text, own) || conf_list_has(comma + 1, own))
        return;
    struct conf_text fixed = {""};
    char *end = fixed.text;
    for (char *rest = list.text, *name; (name = strsep(&rest, ","));)
        if (!conf_list_has(name, own))
            end = stpcpy(stpcpy(end, name), ",");
    finding_fix(doctor_find(doctor, GRADE_WARNING, PAIRING,
                            "in %s, other plugins run after %s, and can undo what Weft sets", key,
                            own),
                "slurm.conf: %s=%s%s", key, fixed.text, own);
}

/* Returns false if the site does not use the Lua scripts at all. */
static bool check_lua_level(struct doctor *doctor)
{
    size_t findings = doctor->findings.count;
    if (!check_lua_scripts(doctor))
        return false;
    static const char *const keys[] = {"JobSubmitPlugins", "CliFilterPlugins"};
    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++) {
        if (!has(doctor, keys[i], "lua"))
            report_missing(doctor, GRADE_FAILURE, PAIRING, keys[i], "lua");
        check_order(doctor, keys[i], "lua");
    }
    check_policy(doctor);
    if (doctor->findings.count == findings)
        doctor_pass(doctor, "the Lua scripts give striped jobs half of each socket");
    return true;
}

/* Jobstats, for one, replaces each job's AdminComment in the database from this script. */
static void check_epilog(struct doctor *doctor)
{
    struct conf_text path = conf_value(&doctor->slurm, "EpilogSlurmctld");
    char *script = path.text[0] == '/' ? file_read(path.text, 1 << 20, &(size_t){0}, NULL) : NULL;
    if (script && (strcasestr(script, "AdminComment") || strstr(script, "jobstats")) &&
        !strstr(script, "weft-keep-comment"))
        finding_fix(doctor_find(doctor, GRADE_WARNING, "weft bill, and classes in the site table",
                                "%s seems to overwrite AdminComment in the database", path.text),
                    "%s: also run libexec/weft/weft-keep-comment", path.text);
    free(script);
}

void check_scheduling(struct doctor *doctor)
{
    doctor->subject = "slurm.conf";
    check_epilog(doctor);
    size_t findings = doctor->findings.count;
    if (!has(doctor, "SelectType", "cons_tres_weft")) {
        if (check_lua_level(doctor))
            return;
        finding_fix(doctor_find(doctor, GRADE_NOTE, PAIRING, "SelectType is not Weft's"),
                    "slurm.conf: SelectType=select/cons_tres_weft");
        return;
    }
    if (!doctor_find_plugin(doctor, "select_cons_tres.so").text[0])
        finding_fix(doctor_find(doctor, GRADE_FAILURE, "slurmctld",
                                "Slurm's own select_cons_tres.so, which Weft wraps, is not in %s",
                                doctor->plugin_dirs.text),
                    "slurm.conf: PluginDir=%s:/path/to/slurm/lib/slurm", doctor->plugin_dirs.text);
    if (!has(doctor, "JobSubmitPlugins", "weft"))
        report_missing(doctor, GRADE_FAILURE, PAIRING, "JobSubmitPlugins", "weft");
    if (!has(doctor, "CliFilterPlugins", "weft"))
        report_missing(doctor, GRADE_WARNING, "--stripe and --spread with -N, in srun and salloc",
                       "CliFilterPlugins", "weft");
    check_order(doctor, "JobSubmitPlugins", "weft");
    check_order(doctor, "CliFilterPlugins", "weft");
    if (strcasestr(conf_value(&doctor->slurm, "SelectTypeParameters").text, "CR_Socket"))
        finding_fix(doctor_find(doctor, GRADE_FAILURE, PAIRING,
                                "Slurm allocates whole sockets, and a lane is half of each"),
                    "slurm.conf: SelectTypeParameters=CR_Core_Memory");
    check_policy(doctor);
    check_gang(doctor);
    if (doctor->findings.count == findings)
        doctor_pass(doctor, "it selects Weft's plugins, and the policy is valid");
}

void check_cgroups(struct doctor *doctor)
{
    doctor->subject = "cgroups";
    static const char confinement[] = "keeping a job off its partner's cores";
    size_t findings = doctor->findings.count;
    struct conf cgroup = {0};
    bool constrained = false;
    if (conf_read(&cgroup, conf_path_beside(doctor->conf_path, "cgroup.conf").text, NULL) == 0)
        parse_bool(conf_value(&cgroup, "ConstrainCores").text, &constrained, NULL);
    conf_clear(&cgroup);
    if (!has(doctor, "TaskPlugin", "cgroup"))
        report_missing(doctor, GRADE_WARNING, confinement, "TaskPlugin", "task/cgroup");
    else if (!constrained)
        finding_fix(doctor_find(doctor, GRADE_WARNING, confinement, "cores are not constrained"),
                    "cgroup.conf: ConstrainCores=yes");

    static const char pausing[] = "shutters and --protect, which must use signals to pause jobs";
    struct conf_text tracker = conf_value(&doctor->slurm, "ProctrackType");
    char path[PATH_MAX];
    struct statfs mounted;
    snprintf(path, sizeof path, "%s/fs/cgroup", doctor->sysfs);
    if (tracker.text[0] && !conf_list_has(tracker.text, "cgroup"))
        finding_fix(
            doctor_find(doctor, GRADE_NOTE, pausing, "jobs are tracked by %s", tracker.text),
            "slurm.conf: ProctrackType=proctrack/cgroup");
    else if (statfs(path, &mounted) < 0 || mounted.f_type != CGROUP2_SUPER_MAGIC)
        finding_fix(doctor_find(doctor, GRADE_NOTE, pausing, "%s is not cgroup v2", path),
                    "kernel command line: systemd.unified_cgroup_hierarchy=1");
    if (doctor->findings.count == findings)
        doctor_pass(doctor, "cgroup v2 confines each job to its cores");
}

/* Slurm loads the library by a path that was compiled in, so only srun can tell. No job starts. */
static bool srun_lacks_pmix(const struct doctor *doctor, struct errmsg *err)
{
    static const char *const test_run[] = {"srun", "--mpi=pmix", "--test-only", "true", NULL};
    if (!doctor->controller_is_up)
        return false;
    char *output = child_output(test_run, err);
    bool lacks = !output && strcasestr(err->text, "pmix");
    free(output);
    return lacks;
}

void check_pmix(struct doctor *doctor)
{
    doctor->subject = "PMIx";
    static const char affects[] =
        "--slack across nodes with Open MPI: measured slack, and learning";
    struct errmsg err;
    if (!BUILT_WITH_PMIX)
        finding_fix(doctor_find(doctor, GRADE_WARNING, affects, "Weft was built without PMIx"),
                    "apt install libpmix-dev, and rebuild Weft");
    else if (!doctor_find_plugin(doctor, "mpi_pmix.so").text[0])
        finding_fix(doctor_find(doctor, GRADE_WARNING, affects, "Slurm has no mpi_pmix.so"),
                    "apt install slurm-wlm-basic-plugins, or build Slurm --with-pmix");
    else if (srun_lacks_pmix(doctor, &err))
        finding_fix(doctor_find(doctor, GRADE_WARNING, affects, "%s", err.text),
                    "apt install libpmix-dev");
    else if (!strstr(conf_value(&doctor->slurm, "MpiDefault").text, "pmix"))
        doctor_pass(doctor, "srun provides PMIx to jobs that give --mpi=pmix");
    else
        doctor_pass(doctor, "srun provides PMIx by default; an MPI without it requires --mpi=pmi2");
}
