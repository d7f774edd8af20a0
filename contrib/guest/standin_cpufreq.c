/* A cpufreq driver for the guest, whose emulated CPUs have none. It changes no speed, but the
 * policies, governors and sysfs files above it are the kernel's own.
 *
 *   style=table   a list of frequencies and the generic governors, as acpi-cpufreq
 *   style=intel   limits only, as intel_pstate in active mode
 *   style=amd     the same down to 400 MHz, with amd-pstate's file for the lowest useful frequency
 *   domain=N      N neighbouring CPUs share one policy
 *   delay_us=N    a change takes this long
 *   busy_khz=N    the cores never exceed this, as when the highest frequency is a one-core turbo
 *   ignores=1     limits have no effect, as under amd-pstate before Linux 6.7
 *   lags=1        each limit takes effect only at the next, as under amd-pstate in Linux 6.7
 *   cap_khz=N     a firmware cap, which bios_limit shows; can be changed in /sys/module
 *
 * Except with style=table, writing 0 to cpufreq/boost lowers the highest frequency, as no_turbo
 * does.
 */
#include <linux/cpufreq.h>
#include <linux/delay.h>
#include <linux/module.h>

#define HIGHEST_KHZ 3000000
#define NON_TURBO_KHZ 2200000
#define LOWEST_KHZ 1000000
#define AMD_LOWEST_KHZ 400000
#define AMD_NONLINEAR_KHZ 1400000

static char *style = "table";
module_param(style, charp, 0444);
static unsigned domain = 1;
module_param(domain, uint, 0444);

static unsigned delay_us;
module_param(delay_us, uint, 0444);
static unsigned busy_khz = HIGHEST_KHZ;
module_param(busy_khz, uint, 0444);
static bool ignores, lags;
module_param(ignores, bool, 0444);
module_param(lags, bool, 0444);

static int set_cap(const char *text, const struct kernel_param *parameter)
{
    int status = param_set_uint(text, parameter);
    unsigned cpu;

    for_each_online_cpu(cpu) cpufreq_update_policy(cpu);
    return status;
}
static unsigned cap_khz = HIGHEST_KHZ;
module_param_call(cap_khz, set_cap, param_get_uint, &cap_khz, 0644);

static DEFINE_PER_CPU(unsigned, current_khz);
static DEFINE_PER_CPU(unsigned, previous_khz);

static struct cpufreq_frequency_table table[] = {
    {.frequency = HIGHEST_KHZ},       {.frequency = 2600000}, {.frequency = 2200000},
    {.frequency = 1800000},           {.frequency = 1400000}, {.frequency = LOWEST_KHZ},
    {.frequency = CPUFREQ_TABLE_END},
};

static void run_at(struct cpufreq_policy *policy, unsigned khz)
{
    unsigned cpu;

    if (lags)
        swap(khz, per_cpu(previous_khz, policy->cpu));
    if (ignores || khz == 0)
        khz = HIGHEST_KHZ;
    if (delay_us)
        fsleep(delay_us);
    for_each_cpu(cpu, policy->cpus) per_cpu(current_khz, cpu) = min(khz, busy_khz);
}

static unsigned standin_get(unsigned cpu)
{
    return per_cpu(current_khz, cpu);
}

static int standin_init(struct cpufreq_policy *policy)
{
    unsigned first = rounddown(policy->cpu, domain);
    unsigned cpu;

    for (cpu = first; cpu < first + domain && cpu < nr_cpu_ids; cpu++)
        cpumask_set_cpu(cpu, policy->cpus);
    if (!strcmp(style, "table"))
        policy->freq_table = table;
    else
        policy->policy = CPUFREQ_POLICY_POWERSAVE;
    policy->min = policy->cpuinfo.min_freq = strcmp(style, "amd") ? LOWEST_KHZ : AMD_LOWEST_KHZ;
    policy->max = policy->cpuinfo.max_freq = HIGHEST_KHZ;
    policy->cpuinfo.transition_latency = 10 * NSEC_PER_USEC;
    run_at(policy, HIGHEST_KHZ);
    return 0;
}

static int table_target(struct cpufreq_policy *policy, unsigned index)
{
    run_at(policy, table[index].frequency);
    return 0;
}

static int limits_verify(struct cpufreq_policy_data *policy)
{
    cpufreq_verify_within_limits(policy, policy->cpuinfo.min_freq,
                                 min(policy->cpuinfo.max_freq, cap_khz));
    return 0;
}

static int limits_bios(int cpu, unsigned *limit)
{
    *limit = cap_khz;
    return 0;
}

static int limits_set_boost(struct cpufreq_policy *policy, int state)
{
    policy->cpuinfo.max_freq = state ? HIGHEST_KHZ : NON_TURBO_KHZ;
    schedule_work(&policy->update);
    return 0;
}

static int limits_set(struct cpufreq_policy *policy)
{
    run_at(policy, policy->max);
    return 0;
}

static ssize_t show_amd_pstate_lowest_nonlinear_freq(struct cpufreq_policy *policy, char *text)
{
    return sysfs_emit(text, "%u\n", AMD_NONLINEAR_KHZ);
}
cpufreq_freq_attr_ro(amd_pstate_lowest_nonlinear_freq);
static struct freq_attr *amd_files[] = {&amd_pstate_lowest_nonlinear_freq, NULL};

static struct cpufreq_driver driver = {
    .name = "standin",
    .init = standin_init,
    .get = standin_get,
};

static int __init standin_load(void)
{
    if (domain == 0)
        return -EINVAL;
    if (!strcmp(style, "table")) {
        driver.verify = cpufreq_generic_frequency_table_verify;
        driver.target_index = table_target;
        driver.attr = cpufreq_generic_attr;
    } else if (!strcmp(style, "intel") || !strcmp(style, "amd")) {
        driver.verify = limits_verify;
        driver.setpolicy = limits_set;
        driver.bios_limit = limits_bios;
        driver.set_boost = limits_set_boost;
        driver.boost_enabled = true;
        driver.attr = strcmp(style, "amd") ? NULL : amd_files;
    } else {
        return -EINVAL;
    }
    return cpufreq_register_driver(&driver);
}

static void __exit standin_unload(void)
{
    cpufreq_unregister_driver(&driver);
}

module_init(standin_load);
module_exit(standin_unload);
MODULE_DESCRIPTION("Stand-in for frequency scaling in Weft's test guest");
/* The kernel exports cpufreq's functions only to modules that declare this. */
MODULE_LICENSE("GPL");
