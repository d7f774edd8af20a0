/* Checks which features this machine's hardware and kernel support. */
#include "config.h"

#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/cmd/doctor/doctor.h"
#include "cli/lib/site/health.h"
#include "common/util/parse.h"
#include "model/affinity/lanes.h"
#include "node/power/cpufreq.h"
#include "node/power/node_calibration.h"
#include "node/power/rapl/energy.h"
#include "node/proc/sampler.h"
#include "node/sysfs/sysfs.h"
#include "node/topo/topology.h"

#define AS_ROOT "sudo weft doctor"

/* A missing piece is only a note, unless the administrator has enabled a feature that requires it.
 */
static enum grade grade_for(bool enabled)
{
    return enabled ? GRADE_WARNING : GRADE_NOTE;
}

static void check_lanes(struct doctor *doctor)
{
    doctor->subject = "lanes";
    struct errmsg err;
    struct cpu_map *node = topology_read_machine(TOPOLOGY_WHOLE, &err);
    if (!node) {
        finding_fix(doctor_find(doctor, GRADE_FAILURE, "all binding", "%s", err.text),
                    "run lstopo, and fix what it reports");
        return;
    }
    enum level unit;
    int cores = cpu_map_count_domains(node, LEVEL_CORE);
    if (cores < LANE_COUNT)
        finding_fix(doctor_find(doctor, GRADE_NOTE, "--stripe and --spread on this host",
                                "one core cannot be split"),
                    "slurm.conf: leave its partition out of weft_partitions");
    else
        doctor_pass(doctor, "%d and %d cores", lane_width(cores, 0), lane_width(cores, 1));
    if (lane_choose_unit(node, true, &unit, NULL) < 0)
        finding_fix(doctor_find(doctor, GRADE_NOTE, "--isolate",
                                "the cores share one NUMA node and one cache"),
                    "firmware: enable sub-NUMA clustering (Intel SNC, AMD NPS)");
    if (cores >= LANE_COUNT)
        check_interrupts(doctor, node);
    cpu_map_destroy(node);
}

static void check_counters(struct doctor *doctor)
{
    doctor->subject = "counters";
    static const char users[] = "classes from cache misses, and counters in reports";
    struct errmsg err;
    char paranoid[16] = "";
    long level = 0;
    sysfs_text(paranoid, sizeof paranoid, "/proc/sys/kernel/perf_event_paranoid");
    parse_long(paranoid, -1, INT_MAX, &level, NULL);
    void *papi = *PAPI_SONAME ? dlopen(PAPI_SONAME, RTLD_LAZY | RTLD_LOCAL) : NULL;
    if (*PAPI_SONAME && !papi)
        papi = dlopen(PAPI_LIBDIR "/" PAPI_SONAME, RTLD_LAZY | RTLD_LOCAL);

    if (geteuid() == 0 && sampler_probe(SAMPLER_INSTRUCTIONS, &err) < 0)
        finding_fix(
            doctor_find(doctor, grade_for(doctor->shutter_enabled),
                        "counters in reports; shutters must rely on the jobs' own heartbeats", "%s",
                        err.text),
            "hypervisor or firmware: expose the performance monitoring unit");
    else if (level > 2)
        finding_fix(doctor_find(doctor, GRADE_NOTE, users,
                                "users are not permitted to count their own events"),
                    "/etc/sysctl.conf: kernel.perf_event_paranoid = 2");
    else if (!papi)
        finding_fix(doctor_find(doctor, GRADE_NOTE, users, "PAPI is not installed"),
                    "apt install libpapi-dev, and rebuild Weft");
    else if (geteuid() != 0)
        finding_fix(
            doctor_find(doctor, GRADE_NOTE, "this check", "testing the counters requires root"),
            AS_ROOT);
    else
        doctor_pass(doctor, "instructions are counted, and users may read them through PAPI");
    if (papi)
        dlclose(papi);
}

static void check_calibration(struct doctor *doctor, const struct cpufreq_domain *domain)
{
    const struct node_config *config = &doctor->plugstack.config;
    struct calibration kept = {0};
    glob_t found;
    node_paths_find(config->state_dir, &found);
    for (size_t i = 0; i < found.gl_pathc && kept.effect == LIMIT_UNMEASURED; i++)
        node_calibration_read(&(struct cpufreq_paths){doctor->sysfs, found.gl_pathv[i]}, 0, &kept,
                              NULL);
    globfree(&found);
    char latency[96] = "the first step with --slack=dvfs will time a change";
    if (config->dvfs_latency_us > 0)
        snprintf(latency, sizeof latency, "a change is set to take %.0f us",
                 config->dvfs_latency_us);
    else if (kept.effect == LIMIT_WORKS)
        snprintf(latency, sizeof latency, "a change took %u us, and a busy core ran at %u MHz",
                 kept.latency_ns / 1000, kept.busy_khz / 1000);
    if (config->dvfs_latency_us == 0 && calibration_refusal(&kept))
        finding_fix(doctor_find(doctor, GRADE_WARNING,
                                "--slack=dvfs; --protect cannot lower the frequency", "%s",
                                calibration_refusal(&kept)),
                    "try another governor or driver; amd-pstate requires Linux 6.8");
    else
        doctor_pass(doctor, "%s, under the %s governor; %s", domain->driver, domain->governor,
                    latency);
}

static void check_cpufreq(struct doctor *doctor)
{
    doctor->subject = "cpufreq";
    struct cpufreq_domain domain;
    struct errmsg err;
    if (cpufreq_describe(doctor->sysfs, 0, &domain, NULL, &err) < 0)
        finding_fix(doctor_find(doctor, grade_for(doctor->dvfs_enabled),
                                "--slack=dvfs; --protect can only pause", "%s", err.text),
                    "firmware: let the operating system control P-states");
    else if (!doctor->dvfs_enabled)
        finding_fix(doctor_find(doctor, GRADE_NOTE, "--slack=dvfs",
                                "%s works, but dvfs is disabled in plugstack.conf", domain.driver),
                    "plugstack.conf: %s dvfs=yes",
                    doctor->plugstack.line.text[0] ? doctor->plugstack.line.text
                                                   : "optional weft.so");
    else
        check_calibration(doctor, &domain);
}

static void check_rapl(struct doctor *doctor)
{
    doctor->subject = "RAPL";
    struct errmsg err;
    struct energy_meter *meter = energy_meter_open(doctor->sysfs, &err);
    if (meter)
        doctor_pass(doctor, "the packages' energy can be read");
    else
        finding_fix(doctor_find(doctor, GRADE_NOTE, "energy in reports", "%s", err.text),
                    geteuid() == 0 ? "modprobe intel_rapl_msr" : AS_ROOT);
    energy_meter_close(meter);
}

static bool resctrl_has(const struct doctor *doctor, const char *resource)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/fs/resctrl/%s", doctor->sysfs, resource);
    return access(path, F_OK) == 0;
}

static void check_resctrl(struct doctor *doctor)
{
    doctor->subject = "resctrl";
    static const char affects[] = "cache ways and memory bandwidth under --protect and --isolate";
    bool cache = resctrl_has(doctor, "info/L3") || resctrl_has(doctor, "info/L3DATA");
    bool bandwidth = resctrl_has(doctor, "info/MB");
    if (cache || bandwidth)
        doctor_pass(doctor, "%s%s%s can be partitioned", cache ? "the cache" : "",
                    cache && bandwidth ? " and " : "", bandwidth ? "memory bandwidth" : "");
    /* The kernel makes the mount point only if the processor has the feature. */
    else if (resctrl_has(doctor, "") && !resctrl_has(doctor, "info"))
        finding_fix(doctor_find(doctor, GRADE_NOTE, affects, "resctrl is not mounted"),
                    "/etc/fstab: resctrl /sys/fs/resctrl resctrl defaults 0 0");
    else
        finding_fix(
            doctor_find(
                doctor, GRADE_NOTE, affects,
                "the processor or the kernel supports neither cache nor bandwidth allocation"),
            "kernel: CONFIG_X86_CPU_RESCTRL=y, on a processor with Intel RDT or AMD QoS");
}

void check_machine(struct doctor *doctor)
{
    check_lanes(doctor);
    check_counters(doctor);
    check_cpufreq(doctor);
    check_rapl(doctor);
    check_resctrl(doctor);
}
